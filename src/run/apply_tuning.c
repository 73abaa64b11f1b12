#include "run/apply_tuning.h"

#include <string.h>

#include "base/text.h"
#include "run/tuning/setting_text.h"

/* The parts of a plan were tuned together, so another algorithm or grid voids the rest. */
static bool adds_to(const gs_choice *wish, const gs_choice *advice)
{
    bool has_grid = wish->grid.side[GS_AXIS_P] > 0, gives_grid = advice->grid.side[GS_AXIS_P] > 0;
    if ((wish->algorithm && advice->algorithm && wish->algorithm != advice->algorithm) ||
        (has_grid && gives_grid &&
         memcmp(wish->grid.side, advice->grid.side, sizeof wish->grid.side) != 0))
        return false;
    bool open = !wish->algorithm && !has_grid && wish->panel == 0;
    return open || (!wish->algorithm && advice->algorithm) || (!has_grid && gives_grid) ||
           (wish->panel == 0 && advice->panel > 0);
}

static void advise_plan(gs_request *request, const gs_tuned *tuned, gs_found found,
                        gs_device_kind device, const gs_machine *machine, int ranks)
{
    gs_request tried = *request;
    gs_fit fit;
    tried.plan_by = found.source;
    bool named = found.setting.text[0] != '\0';
    if (named && gs_setting_plan(found.setting.text, &tried.advice) != GS_OK)
        return;
    if (!adds_to(&request->wish, &tried.advice))
        return;
    if (!named || gs_request_fit(&tried, device, machine, ranks, &fit) == GS_OK)
        *request = tried;
    else
        gs_tuned_pass_over(tuned, &found, gs_error());
}

gs_request gs_advised(gs_request request, const gs_tuned *tuned, gs_device_kind device,
                      const gs_machine *machine, const gs_row *job)
{
    gs_tuning_key key = gs_key_of_job(job);
    if (!gs_request_replays(&request))
        advise_plan(&request, tuned, gs_tuned_find(tuned, GS_TUNE_PLAN, &key), device, machine,
                    (int)job->ranks);
    if (gs_request_transport(&request, device) == GS_TRANSPORT_NCCL)
        request.ctas_found = gs_tuned_find(tuned, GS_TUNE_CTAS, &key);
    return request;
}

gs_row gs_job_here(const gs_request *request, const gs_session *session)
{
    gs_row job;
    gs_request_row(request, session->device.kind, session->world->size, NULL, &job);
    gs_request_place(request, session, &job);
    GS_ROW_SET(&job, system, session->tuned->system);
    return job;
}

gs_request gs_advised_here(const gs_request *request, const gs_session *session)
{
    gs_row job = gs_job_here(request, session);
    return gs_advised(*request, session->tuned, session->device.kind, &session->machine, &job);
}
