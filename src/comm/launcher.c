#include "comm/launcher.h"

#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/sizes.h"
#include "base/text.h"

int gs_environment_number(const char *name, int otherwise)
{
    const char *text = getenv(name);
    if (!text || !isdigit((unsigned char)text[0]))
        return otherwise;
    return (int)gs_min(strtoll(text, NULL, 10), INT_MAX);
}

gs_launcher gs_launcher_find(void)
{
    /* The innermost first: mpirun starts its own daemons with srun. */
    static const char *const variables[][2] = {{"OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK"},
                                               {"PMI_SIZE", "PMI_RANK"},
                                               {"SLURM_STEP_NUM_TASKS", "SLURM_PROCID"}};
    for (int i = 0; i < GS_COUNT(variables); i++) {
        int size = gs_environment_number(variables[i][0], 0);
        if (size > 0)
            return (gs_launcher){true, gs_environment_number(variables[i][1], 0), size,
                                 variables[i][0]};
    }
    return (gs_launcher){.size = 1};
}

int gs_launcher_local_rank(void)
{
    static const char *const variables[] = {"OMPI_COMM_WORLD_LOCAL_RANK",
                                            "MV2_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID",
                                            "PALS_LOCAL_RANKID", "FLUX_TASK_LOCAL_ID"};
    for (int i = 0; i < GS_COUNT(variables); i++)
        if (getenv(variables[i]))
            return gs_environment_number(variables[i], -1);
    /* A batch script has SLURM_LOCALID=0 too, and so have the ranks of a launcher that it starts.
     */
    int tasks = gs_environment_number("SLURM_STEP_NUM_TASKS", 0);
    return tasks == gs_launcher_find().size ? gs_environment_number("SLURM_LOCALID", -1) : -1;
}

bool gs_launcher_binds_gpus(void)
{
    static const char *const variables[] = {"SLURM_TRES_BIND", "SLURM_TRES_PER_TASK"};
    bool binds = getenv("SLURM_GPUS_PER_TASK") || getenv("SLURM_GPU_BIND");
    for (int i = 0; i < GS_COUNT(variables); i++) {
        const char *value = getenv(variables[i]);
        binds = binds || (value && strstr(value, "gpu"));
    }
    return binds;
}

bool gs_launcher_is_doubtful(gs_launcher launcher, const char *mpi_version)
{
    if (!launcher.found)
        return false;
    bool from_open_mpi = gs_starts_with(launcher.source, "OMPI_");
    if (strstr(mpi_version, "Open MPI"))
        return !from_open_mpi && !getenv("PMIX_RANK");
    return from_open_mpi;
}
