#include "run/apply_tuning.h"

#include <string.h>

#include "base/text.h"
#include "run/tuning/setting_text.h"

/* The parts of a plan were tuned together, so another algorithm or grid voids the rest. */
static bool adds_to(const gs_plan_params *requested, const gs_plan_params *tuned_params)
{
    bool has_grid = requested->grid.side[GS_AXIS_P] > 0,
         gives_grid = tuned_params->grid.side[GS_AXIS_P] > 0;
    if ((requested->algorithm && tuned_params->algorithm &&
         requested->algorithm != tuned_params->algorithm) ||
        (has_grid && gives_grid &&
         memcmp(requested->grid.side, tuned_params->grid.side, sizeof requested->grid.side) != 0))
        return false;
    bool open = !requested->algorithm && !has_grid && requested->panel == 0;
    return open || (!requested->algorithm && tuned_params->algorithm) ||
           (!has_grid && gives_grid) || (requested->panel == 0 && tuned_params->panel > 0);
}

static void advise_plan(gs_request *request, const gs_tuned *tuned, gs_found found,
                        gs_device_kind device, const gs_machine *machine, int ranks)
{
    gs_request tried = *request;
    gs_resolved_case resolved;
    tried.plan_by = found.source;
    bool named = found.setting.text[0] != '\0';
    if (named && gs_setting_plan(found.setting.text, &tried.tuned_params) != GS_OK)
        return;
    if (!adds_to(&request->requested, &tried.tuned_params))
        return;
    if (!named || gs_request_resolve(&tried, device, machine, ranks, &resolved) == GS_OK)
        *request = tried;
    else
        gs_tuned_pass_over(tuned, &found, gs_error());
}

gs_request gs_apply_tuning(gs_request request, const gs_tuned *tuned, gs_device_kind device,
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

gs_request gs_apply_tuning_here(const gs_request *request, const gs_session *session)
{
    gs_row job = gs_job_here(request, session);
    return gs_apply_tuning(*request, session->tuned, session->device.kind, &session->machine, &job);
}
