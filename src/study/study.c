#include "study/study.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/sizes.h"
#include "base/text.h"

/* For the prologue, and for the warning that comes up to two minutes before the limit. */
enum { SPARE_MINUTES = 3 };
enum { MAX_DOUBLINGS = 6 };

int gs_study_links(const gs_study *study)
{
    return (int)gs_max(1, study->link_names.count);
}

int gs_job_width(const gs_study *study, const gs_job *job)
{
    return study->each_node ? (int)job->nodes : 1;
}

gs_status gs_study_add_job(gs_study *study, const gs_job *job, const int64_t *seconds)
{
    int links = gs_study_links(study), width = gs_job_width(study, job);
    int64_t count = gs_mul_capped(study->repeats, (int64_t)links * width), total = count;
    for (int j = 0; j < study->job_count && total <= GS_MAX_POINTS; j++)
        total += study->jobs[j].point_count;
    if (total > GS_MAX_POINTS)
        return GS_FAIL(GS_ERR_INPUT, "that is more than %d launches", GS_MAX_POINTS);
    GS_TRY(gs_grow(&study->jobs, study->job_count, sizeof *job));
    gs_job *added = &study->jobs[study->job_count++];
    *added = (gs_job){.ranks = job->ranks,
                      .nodes = job->nodes,
                      .cases = job->cases,
                      .launch_s = job->launch_s,
                      .points = calloc((size_t)count, sizeof(gs_point))};
    if (!added->points)
        return GS_NO_MEMORY();
    added->point_count = (int)count;
    GS_TEXT_SET(added->name, "%s-%" PRId64, study->each_node ? "each-of" : "ranks",
                study->each_node ? job->nodes : job->ranks);
    for (int i = 0; i < count; i++) {
        gs_point *point = &added->points[i];
        point->node = i % width;
        point->link = i / width % links;
        point->seconds = seconds ? seconds[point->link] : job->launch_s;
        GS_AUTO_FREE char *name = gs_text_format("%s", added->name);
        if (study->link_names.count > 0)
            gs_text_add(&name, "-%s", study->link_names.word[point->link]);
        if (study->repeats > 1)
            gs_text_add(&name, "-repeat%d", i / width / links + 1);
        if (study->each_node)
            gs_text_add(&name, "-node%d", point->node + 1);
        if (!GS_TEXT_SET(point->name, "%s", name))
            return GS_FAIL(GS_ERR_INPUT, "the name of the point %.60s... is too long", name);
    }
    return GS_OK;
}

void gs_study_free(gs_study *study)
{
    gs_strlist *lists[] = {&study->directory, &study->prologue,   &study->launcher,
                           &study->sbatch,    &study->srun,       &study->program,
                           &study->command,   &study->link_names, &study->link_specs,
                           &study->created,   &study->omitted,    &study->name};
    for (int i = 0; i < GS_COUNT(lists); i++)
        gs_strlist_free(lists[i]);
    for (int j = 0; j < study->job_count; j++) {
        gs_strlist_free(&study->jobs[j].hosts);
        free(study->jobs[j].points);
    }
    free(study->jobs);
    *study = (gs_study){0};
}

gs_pathname gs_study_file(const gs_study *study, const char *name, int attempt, const char *suffix)
{
    return gs_file_path("%s/%s.%d.%s", study->folder.text, name, attempt, suffix);
}

mode_t gs_study_mode(const gs_study *study)
{
    return study->is_private ? GS_OWNER_ONLY : GS_SHARED;
}

bool gs_study_link_is_private(const gs_study *study, int link)
{
    const char *colon = strchr(study->link_specs.word[link], ':');
    return colon && strcmp(colon, ":@") == 0;
}

gs_pathname gs_study_link_file(const gs_study *study, int link)
{
    return gs_file_path("%s/%s.interconnect", study->folder.text, study->link_names.word[link]);
}

bool gs_job_is_active(const gs_job *job)
{
    return job->queue == GS_POINT_QUEUED || job->queue == GS_POINT_RUNNING;
}

static bool needs_node(const gs_job *job, int node)
{
    for (int i = node; i < job->point_count; i += (int)job->nodes)
        if (!job->points[i].whole)
            return true;
    return false;
}

char *gs_job_hosts_needed(const gs_job *job)
{
    char *hosts = gs_text_empty();
    for (int node = 0; node < job->hosts.count; node++)
        if (needs_node(job, node))
            gs_text_join(&hosts, ",", "%s", job->hosts.word[node]);
    return hosts;
}

/* After a timeout the estimate is known to be too short, and would end the same way again. */
static int64_t seconds_for(const gs_job *job, const gs_point *point)
{
    int64_t seconds = gs_max(1, point->seconds);
    if (point->timeouts == 0)
        return seconds;
    return gs_max(2 * seconds, job->launch_s) << (gs_min(point->timeouts, MAX_DOUBLINGS) - 1);
}

gs_booking gs_job_booking(const gs_study *study, const gs_job *job)
{
    gs_booking booking = {job->nodes, 0};
    int width = gs_job_width(study, job);
    int64_t seconds = 0;
    for (const gs_point *round = job->points; round < job->points + job->point_count;
         round += width) {
        int64_t longest = 0;
        for (const gs_point *point = round; point < round + width; point++)
            if (!point->whole)
                longest = gs_max(longest, seconds_for(job, point));
        seconds += longest;
    }
    for (int node = 0; node < job->hosts.count; node++)
        booking.nodes -= !needs_node(job, node);
    if (seconds > 0 && !gs_job_is_active(job))
        booking.minutes = gs_ceil_div(seconds, 60) + SPARE_MINUTES;
    return booking;
}
