#include "comm/launcher.h"

#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/sizes.h"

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

bool gs_launcher_is_doubtful(gs_launcher launcher, const char *mpi_version)
{
    if (!launcher.found)
        return false;
    bool from_open_mpi = strncmp(launcher.source, "OMPI_", strlen("OMPI_")) == 0;
    if (strstr(mpi_version, "Open MPI"))
        return !from_open_mpi && !getenv("PMIX_RANK");
    return from_open_mpi;
}
