#include "plan/tiled/shifts.h"

#include "base/sizes.h"

static void add_digits(gs_shifts *shifts, int count)
{
    for (int prime = 2; count > 1; prime++)
        for (; count % prime == 0; count /= prime)
            shifts->radix[shifts->digits++] = prime;
}

gs_shifts gs_shifts_of(gs_group group)
{
    gs_shifts shifts = {group, .on_node = group.run > 0 ? group.run : group.size};
    add_digits(&shifts, shifts.on_node);
    add_digits(&shifts, group.size / shifts.on_node);
    return shifts;
}

static int shifted(const gs_shifts *shifts, int shift, int sign)
{
    int member = 0;
    for (int d = 0, weight = 1; d < shifts->digits; weight *= shifts->radix[d++]) {
        int radix = shifts->radix[d];
        int digit = shifts->group.self / weight + radix + sign * (shift / weight % radix);
        member += digit % radix * weight;
    }
    return member;
}

int gs_shift_ahead(const gs_shifts *shifts, int shift)
{
    return shifted(shifts, shift, 1);
}

int gs_shift_behind(const gs_shifts *shifts, int shift)
{
    return shifted(shifts, shift, -1);
}

int gs_shifts_stage_end(const gs_shifts *shifts, int done, const gs_stages *stages)
{
    enum { MAX_EQUAL_STAGES = 8 };
    bool own_node = done < shifts->on_node;
    int growth = own_node ? stages->growth : stages->far_growth;
    int unit = own_node ? 1 : shifts->on_node;
    int end = own_node ? shifts->on_node : shifts->group.size;
    return (int)gs_min(end, growth > 1 ? (int64_t)done * growth
                                       : done + unit * gs_ceil_div(end / unit, MAX_EQUAL_STAGES));
}

static void add_run(gs_runs *runs, gs_range run)
{
    for (int i = runs->count - 1; i >= 0; i--) {
        gs_range other = runs->range[i];
        if (gs_range_end(other) == run.start || gs_range_end(run) == other.start) {
            run = (gs_range){gs_min(run.start, other.start), run.size + other.size};
            runs->range[i] = runs->range[--runs->count];
        }
    }
    runs->range[runs->count++] = run;
}

/* Shifts that run through all values of the low digits reach a block of neighbours. */
gs_runs gs_shifts_partners(const gs_shifts *shifts, gs_range range)
{
    gs_runs runs = {0};
    for (int64_t at = range.start, block; at < gs_range_end(range); at += block) {
        block = 1;
        for (int d = 0; d < shifts->digits; block *= shifts->radix[d++])
            if (at % (block * shifts->radix[d]) != 0 ||
                at + block * shifts->radix[d] > gs_range_end(range))
                break;
        add_run(&runs, (gs_range){gs_shift_ahead(shifts, (int)at) / block * block, block});
    }
    return runs;
}
