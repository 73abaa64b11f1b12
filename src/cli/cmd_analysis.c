/* gemmscale report, export and compare: handed to gemmscale-analysis, the Python package. */
#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/commands.h"

gs_status gs_command_analysis(int argc, char **argv)
{
    (void)argc;
    static char program[] = "gemmscale-analysis";
    char self[PATH_MAX] = "";
    argv[0] = program;
    unsetenv("PYTHONHOME"); /* a module's value would break any other Python */
    if (readlink("/proc/self/exe", self, sizeof self - 1) > 0) {
        GS_AUTO_FREE char *beside = gs_text_format("%s/%s", dirname(self), program);
        execv(beside, argv);
    }
    execvp(program, argv);
    gs_log(
        "'%s' needs %s, which cannot be started: %s. Install it with 'pip install ./analysis' in "
        "gemmscale's source folder, or from an installation's "
        "share/gemmscale/gemmscale-analysis.tar.gz, "
        "here or on any machine that you copy the result files to",
        argv[1], program, strerror(errno));
    return GS_ERR_RUN;
}
