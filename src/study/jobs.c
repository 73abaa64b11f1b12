#include "study/jobs.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/text.h"
#include "comm/fabric/interconnect.h"
#include "options/kernel_cases.h"
#include "options/link_cases.h"
#include "options/syntax.h"
#include "options/transports.h"
#include "options/tuning_file.h"
#include "options/value_list.h"
#include "run/copy_engines.h"
#include "run/rival_rules.h"
#include "study/fit.h"
#include "study/from.h"
#include "study/site.h"
#include "study/slurm.h"
#include "study/time_limit.h"

enum { MAX_JOBS = 1000, MAX_PLANS = 2000000, MAX_REMARKS = 3, MAX_SECONDS = 365 * 86400 };
static const gs_syntax *const commands[] = {&gs_gemm_syntax, &gs_contract_syntax, &gs_links_syntax,
                                            &gs_kernels_syntax, &gs_doctor_syntax};

typedef struct {
    gs_study *study;
    gs_study_plan *plan;
    const gs_syntax *command;
    gs_device_kind device;
    int64_t memory_limit;
    double probed;        /* as in gs_study_earlier */
    bool trusts_a_fabric; /* some limit is too short for Ethernet, which has not been ruled out */
    gs_arguments arguments;
    gs_sweep sweep;
    gs_settings settings;
    gs_interconnect *links; /* one for each of the study's, or the default */
    int link_count;
    int64_t *link_seconds; /* of a launch of the job in hand, on each */
} planner;

static bool multiplies(const planner *p)
{
    return p->command == &gs_gemm_syntax || p->command == &gs_contract_syntax;
}

static gs_status add_option(const planner *p, const char *option, const char *value)
{
    GS_TRY(gs_strlist_add(&p->study->command, "%s", option));
    return gs_strlist_add(&p->study->command, "%s", value);
}

static gs_status copy_command(planner *p, const gs_study_line *line)
{
    char **given = line->arguments.rest;
    const char *names[GS_COUNT(commands)];
    for (int i = 0; i < GS_COUNT(commands); i++)
        names[i] = commands[i]->name;
    int found;
    GS_TRY(gs_name_find("command for a study", given[0], names, GS_COUNT(names), &found));
    p->command = commands[found];
    p->study->writes_file = p->command != &gs_doctor_syntax;
    for (int i = 0; i < line->arguments.rest_count; i++)
        GS_TRY(gs_strlist_add(&p->study->command, "%s", i == 0 ? names[found] : given[i]));
    if (line->scaling && !multiplies(p))
        return GS_FAIL(GS_ERR_INPUT, "--scaling does not apply to %s", names[found]);
    return line->scaling ? add_option(p, "--scaling", line->scaling) : GS_OK;
}

/* The command is parsed as each launch will parse it, since its options may be abbreviated. */
static gs_status read_arguments(planner *p, const gs_study_line *line)
{
    gs_arguments *arguments = &p->arguments;
    const gs_strlist *words = &p->study->command;
    arguments->in_study = true;
    GS_TRY(gs_arguments_read(p->command, words->count, words->word, arguments));
    if (arguments->help)
        return GS_FAIL(GS_ERR_INPUT, "for its options, see gemmscale %s --help", words->word[0]);
    if (gs_arguments_text(arguments, "output") || gs_arguments_text(arguments, "interconnect"))
        return GS_FAIL(GS_ERR_INPUT, "-o and --interconnect differ from launch to launch; give "
                                     "them to study, before the '--'");
    if (gs_arguments_text(arguments, "dump"))
        return GS_FAIL(GS_ERR_INPUT, "--dump is for one launch, not for a study");
    if (line->scaling && arguments->repeated[gs_option_find("scaling")])
        return GS_FAIL(GS_ERR_INPUT, "--scaling is given to both study and %s", words->word[0]);
    /* The options that a study adds would come after it. */
    if (gs_strlist_have(words, "--"))
        return GS_FAIL(GS_ERR_INPUT, "the command may not have a '--' of its own");
    return gs_arguments_settings(arguments, &p->settings);
}

static gs_status read_cases(planner *p)
{
    GS_TRY(gs_sweep_load(&p->sweep, &p->arguments, p->settings.cases));
    p->study->from_table = p->settings.cases != NULL;
    gs_text_stream stream;
    p->sweep.listing = gs_text_open(&stream);
    gs_status status = gs_sweep_expand(&p->sweep, &p->arguments, true);
    p->plan->cases = gs_text_close(&stream);
    GS_TRY(status);
    /* `contract` also takes a suite of GEMMs, but only `gemm` reads their listing. */
    free(p->study->command.word[0]);
    p->study->command.word[0] = gs_text_format("%s", gs_case_kind(&p->sweep.requests[0].spec));
    return GS_OK;
}

/* The tuning file is named by its full path, since a job may be resumed from another folder. */
static gs_status read_tuning(planner *p)
{
    GS_SCOPED(gs_tuned) tuned = {0};
    GS_TRY(gs_tuning_file_load(&tuned, &p->arguments, &p->settings, NULL));
    char path[PATH_MAX];
    return tuned.given && realpath(p->settings.tuning, path) ? add_option(p, "--tuning", path)
                                                             : GS_OK;
}

static gs_status read_command(planner *p, const gs_study_line *line)
{
    GS_TRY(copy_command(p, line));
    GS_TRY(read_arguments(p, line));
    GS_TRY(read_tuning(p));
    if (multiplies(p))
        return read_cases(p);
    if (p->command == &gs_links_syntax)
        return gs_links_read(&p->sweep, p->arguments, &p->settings);
    if (p->command == &gs_kernels_syntax)
        return gs_kernels_read(&p->sweep, p->arguments, true);
    return gs_sweep_expand_sizeless(&p->sweep, p->arguments);
}

/* A login node has no GPU to look at, so the build says what the jobs will have. They are then told
 * so, since a job that fell back to the host would spend its hours on the wrong device. */
static gs_status set_device(planner *p, const gs_session_settings *session, bool other_build)
{
    gs_study *study = p->study;
    bool has_gpus = !study->local || gs_file_exists("/dev/nvidiactl") || gs_file_exists("/dev/dxg");
    p->device = gs_device_built[GS_DEVICE_CUDA] && has_gpus ? GS_DEVICE_CUDA : GS_DEVICE_HOST;
    if (session->device != GS_AUTO)
        p->device = (gs_device_kind)session->device;
    else
        GS_TRY(add_option(p, "--device", gs_device_names[p->device]));
    if (!gs_device_built[p->device] && !other_build)
        return GS_FAIL(GS_ERR_INPUT, "this build has no device %s; --exe names another",
                       gs_device_names[p->device]);
    if (p->device == GS_DEVICE_CUDA)
        study->gpus_per_node = session->share_gpu ? 1 : study->ranks_per_node;
    return gs_study_set_binding(study);
}

/* Every launch gets the limit that was planned with, so that all of them choose the same plan. */
static gs_status set_memory(planner *p, int64_t given, const char *from)
{
    gs_study_earlier least = {p->device, GS_NO_LIMIT, NAN};
    if (from)
        GS_TRY(gs_study_from(from, p->device, &least));
    p->memory_limit = gs_min(least.memory, given);
    p->probed = least.probed;
    if (!multiplies(p))
        return GS_OK;
    if (p->memory_limit == GS_NO_LIMIT)
        gs_log("planning for device %s; the fit is unchecked without --from or %s's "
               "--memory-limit",
               gs_device_names[p->device], p->command->name);
    else
        gs_log("planning for device %s, with %s a rank", gs_device_names[p->device],
               gs_format_bytes(p->memory_limit).text);
    if (p->memory_limit == given)
        return GS_OK;
    GS_TRY(gs_strlist_add(&p->study->command, "--memory-limit"));
    return gs_strlist_add(&p->study->command, "%" PRId64, p->memory_limit);
}

static gs_status plan_cases(const planner *p, gs_job *job, double seconds[GS_CARRIERS],
                            int64_t *memory)
{
    gs_machine machine = gs_machine_typical(p->device, p->memory_limit);
    gs_machine_set_nodes(&machine, gs_nodes_of((int)gs_ceil_div(job->ranks, job->nodes)));
    gs_machine_share(&machine, p->device, p->settings.session.share_gpu);
    gs_machine_take_nccl_at_hand(&machine);
    if (gs_copy_engines_reach(NULL, job->ranks, job->nodes) != GS_OK)
        GS_TRY(gs_copy_engines_refuse(p->sweep.requests, p->sweep.count));
    int skipped = 0;
    for (int i = 0; i < p->sweep.count; i++) {
        const gs_request *request = &p->sweep.requests[i];
        gs_resolved_case resolved;
        const int ranks = (int)job->ranks;
        gs_status status = gs_request_has_rival(request)
                               ? gs_rival_resolve(request, p->device, &machine, ranks, &resolved)
                               : gs_request_resolve(request, p->device, &machine, ranks, &resolved);
        if (status == GS_ERR_RUN)
            return status;
        if (status == GS_OK) {
            job->cases = i + 1;
            for (int carrier = 0; carrier < GS_CARRIERS; carrier++)
                seconds[carrier] +=
                    gs_time_limit_case(job, request, &resolved, p->device, machine.shared_gpu,
                                       (gs_carrier)carrier, p->probed);
            *memory = gs_max(*memory, resolved.memory);
        } else if (++skipped <= MAX_REMARKS) {
            gs_log("ranks-%" PRId64 ": a %s case is skipped: %s", job->ranks,
                   gs_scaling_names[request->spec.scaling], gs_error());
        }
    }
    if (skipped > MAX_REMARKS)
        gs_log("ranks-%" PRId64 ": %d more cases are skipped", job->ranks, skipped - MAX_REMARKS);
    return GS_OK;
}

static gs_status plan_kernels(const planner *p, const gs_job *job, double *seconds)
{
    const gs_kernel_site site = gs_time_limit_site(p->device, p->memory_limit);
    GS_SCOPED(gs_suite) suite = {0};
    GS_TRY(gs_kernels_list(&p->arguments, &site, &suite));
    *seconds += gs_time_limit_kernels(job, &p->sweep.requests[0].timing, &suite, &site,
                                      p->settings.session.share_gpu);
    return GS_OK;
}

static gs_status plan_links(const planner *p, const gs_job *job, double seconds[GS_CARRIERS])
{
    GS_AUTO_FREE gs_listed_link *list = NULL;
    int count;
    GS_TRY(gs_links_list(&p->sweep, &p->settings, p->device, (int)job->ranks, &list, &count));
    for (int i = 0; i < count; i++)
        for (int carrier = 0; carrier < GS_CARRIERS; carrier++)
            seconds[carrier] +=
                gs_time_limit_link(job, list[i].request, &list[i].link, p->settings.last_bytes,
                                   p->device, (gs_carrier)carrier);
    return GS_OK;
}

/* links and doctor skip no case: one that cannot run stops the launch. */
static gs_status check_unplanned(const planner *p, const gs_job *job, double seconds[GS_CARRIERS])
{
    if (p->command == &gs_links_syntax)
        return plan_links(p, job, seconds);
    for (int i = 0; i < p->sweep.count; i++)
        GS_TRY(gs_request_check(&p->sweep.requests[i], p->device, (int)job->ranks));
    return GS_OK;
}

/* The libraries' choice between nodes may be Ethernet. A limit of up to half an hour costs little
 * in the queue, so that much is allowed for it at once, and the rest after a launch is cut short.
 */
static void set_seconds(planner *p, gs_job *job, double common_s, const double cases_s[GS_CARRIERS])
{
    enum { CHEAP_S = 1800 };
    double launches = (double)p->link_count * (double)p->study->repeats;
    /* A launch on a dead link hangs until --timeout, and must leave the next one its time. */
    bool others_wait = job->ranks > 1 && launches > 1;
    double least = others_wait ? gs_time_limit_start(job) + p->settings.timeout_s : 0;
    for (int i = 0; i < p->link_count; i++) {
        gs_carrier carrier = gs_time_limit_carrier(&p->links[i]);
        double first = fmax(least, common_s + cases_s[carrier]), most = first;
        if (carrier == GS_OVER_DEFAULT && job->nodes > 1 && isnan(p->probed)) {
            most = fmax(first, common_s + cases_s[GS_OVER_SOCKETS]);
            first = fmax(first, fmin(most, CHEAP_S / launches));
            p->trusts_a_fabric |= first < most;
        }
        p->link_seconds[i] = (int64_t)ceil(fmin(first, MAX_SECONDS));
        job->launch_s = gs_max(job->launch_s, (int64_t)ceil(fmin(most, MAX_SECONDS)));
    }
}

static gs_status add_job(planner *p, int64_t ranks)
{
    gs_study *study = p->study;
    if (ranks > GS_MAX_RANKS)
        return GS_FAIL(GS_ERR_INPUT, "a job may have %d ranks at most", (int)GS_MAX_RANKS);
    int64_t nodes = study->local ? 1 : gs_ceil_div(ranks, study->ranks_per_node);
    gs_job job = {.ranks = ranks, .nodes = nodes};
    if (study->each_node) /* planned as the one node that each launch has */
        job = (gs_job){.ranks = gs_min(ranks, study->ranks_per_node), .nodes = 1};
    for (int j = 0; j < study->job_count; j++)
        if (study->jobs[j].nodes == nodes && (study->each_node || study->jobs[j].ranks == ranks))
            return GS_OK; /* ranges may overlap */

    double seconds = gs_time_limit_start(&job), cases_s[GS_CARRIERS] = {0};
    int64_t memory = GS_UNKNOWN;
    if (!multiplies(p) && check_unplanned(p, &job, cases_s) != GS_OK) {
        gs_log("ranks-%" PRId64 " is skipped: %s", job.ranks, gs_error());
        return GS_OK;
    }
    if (p->command == &gs_kernels_syntax)
        GS_TRY(plan_kernels(p, &job, &seconds));
    if (multiplies(p)) {
        GS_TRY(plan_cases(p, &job, cases_s, &memory));
        if (job.cases == 0)
            return GS_OK;
    }
    set_seconds(p, &job, seconds, cases_s);
    job.nodes = nodes;
    GS_TRY(gs_grow(&p->plan->memory, study->job_count, sizeof memory));
    p->plan->memory[study->job_count] = memory;
    return gs_study_add_job(study, &job, p->link_seconds);
}

static gs_status add_jobs(planner *p, const gs_study_line *line)
{
    bool nodes = gs_study_line_has(line, "nodes");
    const char *name = nodes ? "nodes" : "ranks";
    GS_SCOPED(gs_value_list) counts = {0};
    GS_TRY(gs_value_list_read(&counts, gs_syntax_option(&gs_study_syntax, name),
                              gs_arguments_text(&line->arguments, name)));
    if (counts.count > MAX_JOBS)
        return GS_FAIL(GS_ERR_INPUT, "that is more than %d jobs; step the counts, as in 1:4096:x2",
                       MAX_JOBS);
    if (counts.count * p->sweep.count > MAX_PLANS)
        return GS_FAIL(GS_ERR_INPUT,
                       "that is more than %d cases over all jobs; make several studies", MAX_PLANS);
    GS_TRY(gs_study_fit(p->study, &p->sweep, &p->settings, &counts,
                        nodes ? p->study->ranks_per_node : 1, p->device, &p->memory_limit));
    for (int64_t i = 0; i < counts.count; i++) {
        gs_study_line one = {0};
        GS_TRY(gs_value_list_set(&counts, i, &one));
        GS_TRY(add_job(p, one.job_size * (nodes ? p->study->ranks_per_node : 1)));
    }
    return p->study->job_count > 0 ? GS_OK : GS_FAIL(GS_ERR_INPUT, "none of these can run");
}

/* A job that does not use a link is its baseline, but a study of baselines compares nothing. */
static void warn_of_idle_links(const planner *p)
{
    const gs_study *study = p->study;
    bool used[GS_LEVELS] = {false};
    for (int j = 0; j < study->job_count; j++) {
        int64_t nodes = study->each_node ? 1 : study->jobs[j].nodes;
        used[GS_INTRA] |= study->jobs[j].ranks > nodes;
        used[GS_INTER] |= nodes > 1;
    }
    for (int i = 0; i < study->link_specs.count; i++) {
        const gs_interconnect *link = &p->links[i];
        bool within = link->expected[GS_INTRA][0] || link->interfaces[GS_INTRA].names[0];
        bool between = link->expected[GS_INTER][0] || link->interfaces[GS_INTER].names[0];
        if (between && !within && !used[GS_INTER])
            gs_log("%s is a link between nodes, and no launch has two nodes",
                   study->link_names.word[i]);
        if (within && !between && !used[GS_INTRA])
            gs_log("%s is a link within a node, and no node has two ranks",
                   study->link_names.word[i]);
    }
}

static gs_status read_links(planner *p)
{
    const gs_strlist *specs = &p->study->link_specs;
    int count = gs_study_links(p->study);
    p->links = calloc((size_t)count, sizeof *p->links);
    p->link_seconds = calloc((size_t)count, sizeof *p->link_seconds);
    if (!p->links || !p->link_seconds)
        return GS_NO_MEMORY();
    p->link_count = count;
    for (int i = 0; i < count; i++)
        GS_TRY(gs_interconnect_parse(specs->count > 0 ? specs->word[i] : "default", &p->links[i]));
    return GS_OK;
}

/* A launch would refuse these too, but only after its wait in the queue. */
static gs_status check_steering(const planner *p, const gs_study_line *line)
{
    bool sends = false;
    for (int j = 0; j < p->study->job_count; j++)
        sends |= p->study->jobs[j].ranks > 1;
    bool other_build = line->exe || line->wrap;
    for (int i = 0; sends && i < p->link_count; i++)
        GS_TRY(gs_sweep_check_steering(&p->links[i], &p->arguments, &p->sweep, p->device,
                                       other_build));
    return GS_OK;
}

static gs_status list_value(const planner *p, const char *column, const char *value)
{
    GS_AUTO_FREE char *entry = gs_text_format("%s=%s", column, value ? value : "");
    gs_strlist *values = &p->plan->values;
    return gs_strlist_have(values, entry) ? GS_OK : gs_strlist_add(values, "%s", entry);
}

static gs_status list_values(const planner *p, const gs_study_line *line)
{
    enum { MAX_VALUES = 500 }; /* they become the arguments of a command */
    GS_TRY(list_value(p, "run", line->name));
    for (int i = 0; i < p->link_count; i++)
        GS_TRY(list_value(p, "interconnect", p->links[i].name));
    if (!multiplies(p))
        return list_value(p, "workload", NULL);
    for (const gs_request *r = p->sweep.requests; r < p->sweep.requests + p->sweep.count; r++) {
        GS_TRY(list_value(p, "type", gs_types[r->spec.type].name));
        GS_TRY(list_value(p, "scaling", gs_scaling_names[r->spec.scaling]));
        if (p->sweep.labels.count > MAX_VALUES)
            continue;
        GS_TRY(list_value(p, "workload", r->term.workload));
        GS_TRY(list_value(p, "workload_options", r->term.options));
    }
    return GS_OK;
}

static gs_status plan_study(planner *p, const gs_study_line *line)
{
    const gs_session_settings *session = &p->settings.session;
    GS_TRY(read_command(p, line));
    GS_TRY(set_device(p, session, line->exe || line->dry_run));
    GS_TRY(set_memory(p, session->memory_limit, line->from));
    GS_TRY(read_links(p));
    GS_TRY(add_jobs(p, line));
    if (p->trusts_a_fabric && gs_slurm_minutes(p->study, 0) == 0)
        gs_log(
            "the limits count on a fabric such as InfiniBand; for nodes with only Ethernet, give "
            "--from with a run on two of them, or --interconnect tcp");
    warn_of_idle_links(p);
    GS_TRY(list_values(p, line));
    return check_steering(p, line);
}

gs_status gs_study_set_jobs(gs_study *study, const gs_study_line *line, gs_study_plan *plan)
{
    planner p = {.study = study, .plan = plan};
    gs_status status = plan_study(&p, line);
    for (int i = 0; i < p.link_count; i++)
        gs_interconnect_free(&p.links[i]);
    free(p.links);
    free(p.link_seconds);
    gs_sweep_free(&p.sweep);
    return status;
}
