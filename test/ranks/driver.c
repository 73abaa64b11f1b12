/* test-driver SCRIPT: runs many gemm, contract, kernels, tune and doctor commands in one launch,
 * with faults if asked.
 *
 * Starting MPI, CUDA and NCCL takes seconds, and --dump takes one case. Each line of the script is
 * a fault, its size and a command line, separated by tabs. The first line's options open the
 * session. After each command it prints any error, then {"exit": STATUS}. It exits as the last one
 * would have.
 */
#include <stdlib.h>
#include <string.h>

#include "cli/commands.h"
#include "faults.h"
#include "options/tuning_file.h"
#include "run/setup/open.h"

enum { MAX_WORDS = 128 };

static gs_status run_launch(const gs_driver_command *command, gs_world *world, gs_session *session,
                            gs_launch *launch, const char *fault, double size)
{
    GS_TRY(command->prepare(launch, world));
    GS_TRY(gs_tuning_file_load(&launch->tuned, &launch->arguments, &launch->settings, world));
    if (!session->world)
        GS_TRY(gs_session_open(session, world, &launch->settings.session));
    /* No arena: compute-sanitizer then sees each buffer's edges, and a fault can refuse one. */
    if (!session->device.arena.memory) /* copy engines do need one */
        session->device.arena.bytes = INT64_MAX;
    session->interconnect = &launch->interconnect;
    gs_session_tune(session, &launch->tuned);
    session->probed = true; /* the probe's transfers would count towards the faults' numbers */
    gs_transport_kind kind = gs_request_library(
        launch->sweep.count ? launch->sweep.requests : &(gs_request){.transport = GS_AUTO},
        session->device.kind);
    GS_TRY(faults_arm(session, kind, fault, size));
    gs_status status = command->run(session, launch);
    if (status == GS_OK || world->failure_shared)
        faults_disarm(session, kind);
    return status;
}

static gs_status run_line(gs_world *world, gs_session *session, char *line)
{
    char *words[MAX_WORDS] = {NULL};
    int count = 0;
    line[strcspn(line, "\n")] = '\0';
    while (line && count + 1 < MAX_WORDS)
        words[count++] = strsep(&line, "\t");
    if (count < 4)
        return GS_FAIL(GS_ERR_INPUT, "a line of the script is too short");
    gs_launch launch;
    gs_driver_command command = gs_gemm_command;
    if (strcmp(words[3], gs_contract_syntax.name) == 0)
        command = gs_contract_command;
    if (strcmp(words[3], gs_kernels_syntax.name) == 0)
        command = gs_kernels_command;
    if (strcmp(words[3], gs_tune_syntax.name) == 0)
        command = gs_tune_command;
    if (strcmp(words[3], gs_doctor_syntax.name) == 0)
        command = gs_doctor_command;
    GS_TRY(gs_launch_read(&launch, command.syntax, count - 2, words + 2));
    if (!world->started) {
        GS_TRY(gs_world_watch(world, launch.settings.timeout_s));
        GS_TRY(gs_world_join(world, launch.settings.timeout_s));
    }
    gs_status status =
        run_launch(&command, world, session, &launch, words[0], strtod(words[1], NULL));
    gs_launch_free(&launch);
    return status;
}

int main(int argc, char **argv)
{
    FILE *script = argc == 2 ? fopen(argv[1], "r") : NULL;
    if (!script)
        return GS_ERR_INPUT;
    gs_world world = {.prints = true};
    gs_session session = {0};
    gs_status status = GS_OK;
    char line[8192];
    while ((status == GS_OK || world.failure_shared) && fgets(line, sizeof line, script)) {
        status = run_line(&world, &session, line);
        if (world.prints && status != GS_OK)
            printf("error: %s\n", gs_error());
        if (world.prints && (status == GS_OK || world.failure_shared))
            printf("{\"exit\": %d}\n", status);
        fflush(stdout);
    }
    fclose(script);
    if (status == GS_OK || world.failure_shared)
        gs_session_close(&session);
    gs_world_close(&world, status);
    return (int)status;
}
