/* Runs `doctor`'s checks on made-up GPU nodes of one rank. Rank R's /sys is under node.R. */
#include "run/setup/checkup.h"
#include "base/file.h"
#include "base/text.h"

static gs_status check(gs_world *world)
{
    gs_session session = {.world = world,
                          .interconnect = &(gs_interconnect){.name = "default"},
                          .device.kind = GS_DEVICE_CUDA,
                          .telemetry.partitioned = world->rank == 1};
    gs_rank_place place = {0};
    GS_TEXT_SET(place.host, "n%d", world->rank);
    GS_TRY(gs_world_gather(world, &place, sizeof place, &session.places));
    world->nodes = world->size;
    gs_status status =
        gs_checkup(&session, &(gs_wear){{0}}, gs_file_path("node.%d", world->rank).text, &(int){0});
    free(session.places);
    return status;
}

int main(void)
{
    gs_world world;
    gs_status status = gs_world_watch(&world, 60);
    if (status == GS_OK)
        status = gs_world_join(&world, 60);
    if (status == GS_OK)
        status = check(&world);
    gs_world_close(&world, status);
    return (int)status;
}
