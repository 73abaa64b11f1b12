/* Observes a made-up cluster: test-observe RANKS_PER_NODE TRANSPORT INTERCONNECT.
 *
 * Rank R's NCCL logs the file log.R, and the counters go from the tree `before` to `after`. Every
 * rank has moved 100 MiB on each level. The row and each rank's texts are printed as JSON. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "comm/fabric/nccl_log.h"
#include "run/check/observed_paths.h"

static gs_status play_log(const gs_world *world)
{
    char line[1024];
    GS_TRY(gs_nccl_log_capture(world->host));
    snprintf(line, sizeof line, "log.%d", world->rank);
    const char *path = getenv("NCCL_DEBUG_FILE");
    FILE *from = fopen(line, "r"), *to = path ? fopen(path, "w") : NULL;
    bool opened = from && to;
    while (opened && fgets(line, sizeof line, from))
        fputs(line, to);
    if (from)
        fclose(from);
    if (to)
        fclose(to);
    return opened ? GS_OK : GS_FAIL(GS_ERR_INPUT, "cannot replay the log");
}

static void print(const gs_result *result, int ranks)
{
    const gs_row *row = &result->row;
    printf("{\"status\": \"%s\", \"note\": \"%s\", \"path_intra\": \"%s\", \"path_inter\": \"%s\", "
           "\"interfaces\": \"%s\", \"channels\": %d, \"subsystems\": \"%s\", \"ranks\": {",
           gs_row_name(row, &row->status), row->note, row->path_intra, row->path_inter,
           row->interfaces, gs_nccl_log_channels(),
           getenv("NCCL_DEBUG_SUBSYS") ? getenv("NCCL_DEBUG_SUBSYS") : "");
    for (int i = 0; i < result->text_count; i++) {
        const gs_text_dataset *texts = &result->texts[i];
        printf("%s\"%s\": [", i ? ", " : "", texts->name);
        for (int rank = 0; rank < ranks; rank++)
            printf("%s\"%s\"", rank ? ", " : "", texts->texts + (size_t)rank * texts->size);
        printf("]");
    }
    for (int i = 0; i < result->dataset_count; i++)
        printf(", \"%s_known\": %s", result->datasets[i].name,
               isnan(result->datasets[i].values[0]) ? "false" : "true");
    printf("}}\n");
}

static gs_status observe(gs_world *world, int per_node, bool nccl, const gs_interconnect *asked)
{
    MPI_Comm_free(&world->node);
    MPI_Comm_split(world->all, world->rank / per_node, world->rank, &world->node);
    world->node_rank = world->rank % per_node;
    world->node_size = per_node;
    world->nodes = world->size / per_node;
    if (nccl)
        GS_TRY(play_log(world));

    gs_session session = {.world = world, .interconnect = asked, .device.kind = GS_DEVICE_HOST};
    const gs_request request = {.transport = nccl ? GS_TRANSPORT_NCCL : GS_TRANSPORT_MPI};
    gs_result result = {.row.status = GS_ROW_OK};
    const gs_trial trial = {.session = &session, .request = &request, .result = &result};
    const int64_t bytes[GS_LEVELS] = {per_node > 1 ? 100 * GS_MIB : 0,
                                      world->nodes > 1 ? 100 * GS_MIB : 0};
    gs_counters before;
    gs_counters_read(&before, "before");
    before.root = "after";
    gs_status status = gs_observe_paths(&trial, bytes, &before);
    if (status == GS_OK && world->rank == 0)
        print(&result, world->size);
    gs_result_free(&result);
    return status;
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return GS_ERR_INPUT;
    gs_world world;
    gs_interconnect asked = {0};
    gs_status status = gs_world_watch(&world, 60);
    if (status == GS_OK)
        status = gs_world_join(&world, 60);
    if (status == GS_OK)
        status = gs_interconnect_parse(argv[3], &asked);
    if (status == GS_OK)
        status = observe(&world, (int)gs_max(1, strtol(argv[1], NULL, 10)),
                         strcmp(argv[2], "nccl") == 0, &asked);
    gs_world_close(&world, status);
    gs_interconnect_free(&asked);
    return (int)status;
}
