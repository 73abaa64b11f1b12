/* gemmscale report, export and compare: handed to gemmscale-analysis, the Python package. */
#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/commands.h"

static char program[] = "gemmscale-analysis";

gs_pathname gs_analysis_program(void)
{
    char self[PATH_MAX] = "";
    if (readlink("/proc/self/exe", self, sizeof self - 1) > 0) {
        gs_pathname beside = gs_file_path("%s/%s", dirname(self), program);
        if (access(beside.text, X_OK) == 0)
            return beside;
    }
    return gs_file_path("%s", program);
}

gs_status gs_command_analysis(int argc, char **argv)
{
    (void)argc;
    argv[0] = program;
    unsetenv("PYTHONHOME"); /* a module's value would break any other Python */
    execvp(gs_analysis_program().text, argv);
    execvp(program, argv);
    gs_log(
        "'%s' needs %s, which cannot be started: %s. Install it with 'pip install ./analysis' in "
        "gemmscale's source folder, or from an installation's "
        "share/gemmscale/gemmscale-analysis.tar.gz, "
        "here or on any machine that you copy the result files to",
        argv[1], program, strerror(errno));
    return GS_ERR_RUN;
}
