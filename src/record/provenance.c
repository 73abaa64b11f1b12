#include "record/provenance.h"

#include <assert.h>
#include <stdarg.h>
#include <stdlib.h>

#include "base/text.h"
#include "record/secrets.h"

/* Takes over `text`. */
static void keep(gs_provenance *provenance, const char *name, char *text)
{
    assert(provenance->count < GS_MAX_FACTS);
    provenance->facts[provenance->count].name = name;
    provenance->facts[provenance->count++].text = text;
}

void gs_provenance_add(gs_provenance *provenance, const char *name, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    GS_AUTO_FREE char *text = gs_text_vformat(format, args);
    va_end(args);
    keep(provenance, name, gs_secrets_hide(text));
}

void gs_provenance_add_command(gs_provenance *provenance, int argc, char *const *argv)
{
    keep(provenance, "command_line", gs_secrets_hide_command(argc, argv));
}

void gs_provenance_free(gs_provenance *provenance)
{
    for (int i = 0; i < provenance->count; i++)
        free(provenance->facts[i].text);
    provenance->count = 0;
}

bool gs_environment_is_recorded(const char *entry)
{
    static const char *const allowed[] = {"NCCL_",
                                          "FI_",
                                          "OFI_NCCL_",
                                          "UCX_",
                                          "MPICH_",
                                          "OMPI_MCA_",
                                          "CUDA_",
                                          "CUBLAS_",
                                          "NVIDIA_TF32_OVERRIDE=",
                                          "OMP_NUM_THREADS=",
                                          "OPENBLAS_",
                                          "SLURM_CLUSTER_NAME=",
                                          "SLURM_JOB_ID=",
                                          "SLURM_STEP_ID=",
                                          "SLURM_JOB_PARTITION=",
                                          "SLURM_JOB_NODELIST=",
                                          "SLURM_NTASKS=",
                                          "SLURM_CPUS_PER_TASK=",
                                          "SLURM_GPUS_ON_NODE="};
    /* Open MPI's launcher tells its ranks the job's key, its daemons' addresses and the user's
     * folders. */
    static const char *const of_launcher[] = {"OMPI_MCA_orte_", "OMPI_MCA_ess",
                                              "OMPI_MCA_initial_wdir"};
    return GS_ANY(gs_starts_with, entry, allowed) && !GS_ANY(gs_starts_with, entry, of_launcher);
}
