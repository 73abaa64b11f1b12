#include "study/site.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/process.h"
#include "base/text.h"
#include "base/text_file.h"
#include "comm/fabric/interconnect.h"
#include "options/slurm_options.h"
#include "study/slurm.h"

static gs_status choose_launcher(gs_study *study, const gs_study_line *line)
{
    bool asks_for_slurm = gs_study_line_has(line, "sbatch") || gs_study_line_has(line, "srun") ||
                          gs_study_line_has(line, "nodes") || gs_study_line_has(line, "omit") ||
                          line->each_node;
    bool chosen = line->local != GS_AUTO;
    bool local = chosen ? line->local : !asks_for_slurm && !gs_process_exists("sbatch");
    if (local && !chosen)
        gs_log("there is no sbatch here, so the study is for this machine");
    study->local = local;
    if (local && asks_for_slurm)
        return GS_FAIL(GS_ERR_INPUT,
                       "--nodes, --each-node, --sbatch, --srun and --omit are for Slurm, and "
                       "--launcher local stays on this machine");
    if (!local && !line->dry_run && !gs_process_exists("sbatch"))
        return GS_FAIL(GS_ERR_INPUT, "this study needs Slurm, and there is no sbatch here; "
                                     "--dry-run writes its scripts all the same");
    if (!local && !gs_study_line_has(line, "ranks-per-node"))
        gs_log("one rank a node; --ranks-per-node gives a rank to each of a node's GPUs");
    return GS_OK;
}

static bool built_with_open_mpi(void)
{
    char library[256];
    gs_mpi_version(library, sizeof library);
    return strstr(library, "Open MPI") != NULL;
}

static gs_status set_mpirun(gs_study *study, bool dry)
{
    const char *mpirun = getenv("MPIEXEC");
    mpirun = mpirun && mpirun[0] ? mpirun : "mpirun";
    if (!dry && study->prologue.count == 0 && !gs_process_exists(mpirun))
        return GS_FAIL(GS_ERR_INPUT, "cannot find %s; load the MPI's module, or set MPIEXEC",
                       mpirun);
    GS_TRY(gs_strlist_add(&study->launcher, "%s", mpirun));
    if (!built_with_open_mpi())
        return GS_OK;
    /* Rows say so where ranks outnumber cores. */
    return gs_strlist_add(&study->launcher, "--oversubscribe");
}

/* Left to itself, Open MPI's mpirun binds a rank to one core, which the threads of the BLAS or of
 * NCCL would have to share. */
gs_status gs_study_set_binding(gs_study *study)
{
    bool threads = study->cpus_per_rank > 1 || study->gpus_per_node > 0;
    if (!threads || !study->local || !built_with_open_mpi())
        return GS_OK;
    return gs_strlist_split(&study->launcher, "--bind-to none");
}

/* Other MPIs, Cray's among them, go with the site's default. */
static gs_status set_srun(gs_study *study)
{
    GS_TRY(gs_strlist_add(&study->launcher, "srun"));
    if (!built_with_open_mpi() || gs_slurm_value(&study->srun, "mpi"))
        return GS_OK;
    if (gs_slurm_may_have_pmix())
        return gs_strlist_add(&study->launcher, "--mpi=pmix");
    gs_log("Open MPI needs PMIx, which 'srun --mpi=list' lacks; if the ranks do not find each "
           "other, pass your site's choice as --srun=--mpi=NAME");
    return GS_OK;
}

static gs_status set_prologue(gs_study *study, const char *path)
{
    if (!path)
        return GS_OK;
    GS_AUTO_FREE char *text = NULL;
    if (gs_text_file_read(path, &text) != GS_OK)
        return GS_FAIL(GS_ERR_INPUT, "--prologue: %s", gs_error());
    GS_TRY(gs_strlist_lines(&study->prologue, text));
    GS_SCOPED(gs_strlist) complaints = {0};
    int code = 0;
    GS_TRY(gs_process_run((const char *[]){"bash", "-n", "-c", "--", text, path, NULL}, &complaints,
                          &code));
    if (code != 0)
        return GS_FAIL(GS_ERR_INPUT, "--prologue: %s",
                       complaints.count > 0 ? complaints.word[0] : "bash cannot parse it");
    return GS_OK;
}

static bool is_in_slurms_container(const gs_study *study)
{
    return gs_strlist_any_starts(&study->srun, "--container") ||
           gs_strlist_any_starts(&study->sbatch, "--container");
}

static gs_status set_program(gs_study *study, const gs_study_line *line, const char *here)
{
    const char *exe = line->exe, *wrap = line->wrap;
    if (wrap && gs_strlist_split(&study->program, wrap) != GS_OK)
        return GS_FAIL(GS_ERR_INPUT, "--wrap: %s", gs_error());
    gs_pathname path = {""};
    if (!exe && readlink("/proc/self/exe", path.text, sizeof path.text - 1) < 0)
        return GS_FAIL(GS_ERR_INPUT, "cannot tell where this program is; give --exe");
    if (!exe || !strchr(exe, '/')) /* a bare name is for the job's PATH */
        return gs_strlist_add(&study->program, "%s", exe ? exe : path.text);
    bool contained = wrap || is_in_slurms_container(study);
    if (!contained && !line->dry_run && !gs_process_exists(exe))
        return GS_FAIL(GS_ERR_INPUT, "--exe: cannot run %s: %s", exe, strerror(errno));
    if (exe[0] == '/')
        return gs_strlist_add(&study->program, "%s", exe);
    return gs_strlist_add(&study->program, "%s/%s", here, exe);
}

static gs_status add_interconnect(gs_study *study, const char *given)
{
    GS_SCOPED(gs_interconnect) interconnect = {0};
    gs_status status = gs_interconnect_parse(given, &interconnect);
    if (status != GS_OK)
        return GS_FAIL(status, "--interconnect: %s", gs_error());
    for (int i = 0; i < study->link_names.count; i++)
        if (gs_name_equal(study->link_names.word[i], interconnect.name))
            return GS_FAIL(GS_ERR_INPUT, "--interconnect: two are named %s", interconnect.name);
    GS_TRY(gs_strlist_add(&study->link_names, "%s", interconnect.name));
    GS_AUTO_FREE char *spec = gs_interconnect_spec(&interconnect);
    return gs_strlist_add(&study->link_specs, "%s", spec);
}

/* Each of these may be meant, since the nodes are not this machine and the user's options win. */
static void warn_of_doubts(const gs_study *study)
{
    const char *first = study->program.word[0];
    if (study->prologue.count == 0 && !is_in_slurms_container(study) && !gs_process_exists(first))
        gs_log("cannot find %s here; the jobs will fail unless they can", first);
    for (int i = 0; i < study->prologue.count; i++)
        if (gs_starts_with(study->prologue.word[i], "#SBATCH"))
            gs_log("the prologue's '%s' has no effect; give it to --sbatch",
                   study->prologue.word[i]);
    const gs_strlist *lists[] = {&study->sbatch, &study->srun};
    for (int i = 0; i < GS_COUNT(lists); i++)
        if (gs_strlist_any_starts(lists[i], "--ntasks") || gs_strlist_any_starts(lists[i], "-n"))
            gs_log("--%s has a count of tasks, which the plan does not follow; use --ranks and "
                   "--ranks-per-node",
                   i == 0 ? "sbatch" : "srun");
}

/* Whether the options give each task GPUs of its own. Those of srun win over those of sbatch. */
static bool binds_gpus(const gs_study *study)
{
    static const struct {
        const char *name, *holding;
    } options[] = {{"gpu-bind", ""},
                   {"tres-bind", "gpu"},
                   {"gpus-per-task", ""},
                   {"tres-per-task", "gpu"},
                   {"ntasks-per-gpu", ""}};
    for (int i = 0; i < GS_COUNT(options); i++) {
        const char *value = gs_slurm_value(&study->srun, options[i].name);
        value = value ? value : gs_sbatch_value(&study->sbatch, options[i].name);
        if (value && strstr(value, options[i].holding))
            return !strstr(value, "none");
    }
    return false;
}

gs_status gs_study_check_slurm_options(const gs_study *study)
{
    if (study->each_node && gs_slurm_value(&study->sbatch, "requeue"))
        return GS_FAIL(GS_ERR_INPUT,
                       "--requeue could move an --each-node job to other nodes; leave it "
                       "out, since --resume asks for the nodes that lack rows");
    if (!study->local && study->gpus_per_node > 1 && binds_gpus(study))
        gs_log(
            "these options give each rank a GPU of its own, and under cgroups hide the others, so "
            "NCCL may fail with 'invalid device ordinal'; add --srun=--gpu-bind=none");
    return GS_OK;
}

gs_status gs_study_set_site(gs_study *study, const gs_study_line *line)
{
    study->repeats = line->repeat;
    study->ranks_per_node = line->ranks_per_node;
    study->cpus_per_rank = line->cpus_per_rank;
    study->each_node = line->each_node;
    for (int i = 0; i < line->interconnects.count; i++)
        GS_TRY(add_interconnect(study, line->interconnects.word[i]));
    GS_TRY(choose_launcher(study, line));
    gs_pathname here;
    if (!getcwd(here.text, sizeof here.text))
        return GS_FAIL(GS_ERR_RUN, "cannot tell the current folder: %s", strerror(errno));
    GS_TRY(gs_strlist_add(&study->directory, "%s", line->directory ? line->directory : here.text));
    if (line->name)
        GS_TRY(gs_strlist_add(&study->name, "%s", line->name));
    GS_TRY(set_prologue(study, line->prologue));
    GS_TRY(set_program(study, line, here.text));
    warn_of_doubts(study);
    return study->local ? set_mpirun(study, line->dry_run) : set_srun(study);
}
