#include "options/slurm_options.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

typedef struct {
    const char *name;
    char letter;
    bool srun_only;
} slurm_option;

/* clang-format off */
static const slurm_option options[] = {
    {"account", 'A', false}, {"array", 'a', false}, {"begin", 'b', false}, {"chdir", 'D', false},
    {"clusters", 'M', false}, {"constraint", 'C', false}, {"core-spec", 'S', false},
    {"cpus-per-task", 'c', false}, {"dependency", 'd', false}, {"distribution", 'm', false},
    {"error", 'e', false}, {"exclude", 'x', false}, {"extra-node-info", 'B', false},
    {"gpus", 'G', false}, {"hold", 'H', false}, {"input", 'i', false}, {"job-name", 'J', false},
    {"licenses", 'L', false}, {"no-kill", 'k', false}, {"nodefile", 'F', false},
    {"nodelist", 'w', false}, {"nodes", 'N', false}, {"ntasks", 'n', false},
    {"output", 'o', false}, {"overcommit", 'O', false}, {"oversubscribe", 's', false},
    {"partition", 'p', false}, {"qos", 'q', false}, {"time", 't', false},
#define LONG(text) {text, 0, false}
    LONG("acctg-freq"), LONG("batch"), LONG("bb"), LONG("bbf"), LONG("cluster-constraint"),
    LONG("comment"), LONG("container"), LONG("contiguous"), LONG("cores-per-socket"),
    LONG("cpu-freq"), LONG("cpus-per-gpu"), LONG("deadline"), LONG("delay-boot"),
    LONG("exclusive"), LONG("export"), LONG("export-file"), LONG("extra"), LONG("get-user-env"),
    LONG("gpu-bind"), LONG("gpu-freq"), LONG("gpus-per-node"), LONG("gpus-per-socket"),
    LONG("gpus-per-task"), LONG("gres"), LONG("gres-flags"), LONG("hint"),
    LONG("kill-on-invalid-dep"), LONG("mail-type"), LONG("mail-user"), LONG("mcs-label"),
    LONG("mem"), LONG("mem-bind"), LONG("mem-per-cpu"), LONG("mem-per-gpu"), LONG("mincpus"),
    LONG("network"), LONG("nice"), LONG("no-requeue"), LONG("ntasks-per-core"),
    LONG("ntasks-per-gpu"), LONG("ntasks-per-node"), LONG("ntasks-per-socket"), LONG("open-mode"),
    LONG("prefer"), LONG("priority"), LONG("profile"), LONG("propagate"), LONG("reboot"),
    LONG("requeue"), LONG("reservation"), LONG("resv-ports"), LONG("segment"), LONG("signal"),
    LONG("sockets-per-node"), LONG("spread-job"), LONG("switches"), LONG("test-only"),
    LONG("thread-spec"), LONG("threads-per-core"), LONG("time-min"), LONG("tmp"),
    LONG("tres-bind"), LONG("tres-per-task"), LONG("use-min-nodes"), LONG("wait-all-nodes"),
    LONG("wckey"),
#define SRUN(text) {text, 0, true}
    SRUN("container-image"), SRUN("container-mounts"), SRUN("cpu-bind"), SRUN("exact"),
    SRUN("kill-on-bad-exit"), SRUN("label"), SRUN("mpi"), SRUN("overlap"), SRUN("unbuffered"),
};
/* clang-format on */

/* A whole name comes first, then the shortest that starts so: --tim is nearer to --time than to
 * --time-min. */
static const slurm_option *option_in(const char *word)
{
    if (word[0] != '-' || !word[1])
        return NULL;
    size_t length = strcspn(word + 2, "=");
    const slurm_option *found = NULL;
    for (const slurm_option *option = options; option < options + GS_COUNT(options); option++) {
        bool fits = word[1] == '-' ? length > 0 && strncmp(option->name, word + 2, length) == 0
                                   : word[1] == option->letter;
        if (fits && (!found || strlen(option->name) < strlen(found->name)))
            found = option;
    }
    return found;
}

const char *gs_slurm_option_in(const char *word)
{
    const slurm_option *option = option_in(word);
    return option ? option->name : NULL;
}

/* A study plans these itself. */
static const char *counterpart_of(const slurm_option *option)
{
    static const char *const pairs[][2] = {{"nodes", "--nodes"},
                                           {"ntasks", "--ranks"},
                                           {"ntasks-per-node", "--ranks-per-node"},
                                           {"gpus-per-node", "--ranks-per-node"},
                                           {"cpus-per-task", "--cpus-per-rank"}};
    for (int i = 0; i < GS_COUNT(pairs); i++)
        if (strcmp(option->name, pairs[i][0]) == 0)
            return pairs[i][1];
    return NULL;
}

gs_status gs_slurm_option_refuse(const char *word)
{
    const slurm_option *option = option_in(word);
    if (!option)
        return GS_OK;
    const char *program = option->srun_only ? "srun" : "sbatch";
    gs_error_set(
        "%.*s is an option of Slurm's; give it to study as --%s='%.60s%s', before the '--'",
        (int)strcspn(word, "="), word, program, word, strchr(word, '=') ? "" : " ...");
    if (counterpart_of(option))
        gs_error_set("%s, or better use study's own %s", gs_error(), counterpart_of(option));
    return GS_ERR_INPUT;
}

const char *gs_slurm_value(const gs_strlist *words, const char *name)
{
    const char *value = NULL;
    for (int i = 0; i < words->count; i++) {
        const char *word = words->word[i], *found = gs_slurm_option_in(word);
        if (!found || strcmp(found, name) != 0)
            continue;
        const char *next = i + 1 < words->count ? words->word[i + 1] : "";
        const char *equals = strchr(word, '=');
        if (word[1] == '-')
            value = equals ? equals + 1 : next;
        else
            value = word[2] ? word + 2 : next;
    }
    return value;
}

const char *gs_sbatch_value(const gs_strlist *words, const char *name)
{
    GS_AUTO_FREE char *variable = gs_text_format("SBATCH_%s", name);
    for (char *c = variable; *c; c++)
        *c = (char)(*c == '-' ? '_' : toupper((unsigned char)*c));
    const char *value = gs_slurm_value(words, name);
    return value ? value : getenv(variable);
}
