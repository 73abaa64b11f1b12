#include "comm/fabric/nccl_conf.h"

#include <pwd.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/sizes.h"
#include "base/text.h"

static char *read_home(const char *home, const char *prefix)
{
    return home ? gs_text_line_after(gs_file_path("%s/.nccl.conf", home).text, prefix) : NULL;
}

/* Newer releases of NCCL take the home folder from $HOME, and older ones from the account. */
static char *read_users_file(const char *prefix)
{
    const char *path = getenv("NCCL_CONF_FILE");
    if (path && path[0])
        return gs_text_line_after(path, prefix);
    char *value = read_home(getenv("HOME"), prefix);
    const struct passwd *account = value ? NULL : getpwuid(getuid());
    return account ? read_home(account->pw_dir, prefix) : value;
}

/* NCCL knows no quotes, spaces or `export` in its files, and a variable's first line counts. */
bool gs_nccl_variable(const char *name, char *value, size_t size)
{
    GS_AUTO_FREE char *prefix = gs_text_format("%s=", name);
    const char *set = getenv(name);
    GS_AUTO_FREE char *found = set ? gs_text_format("%s", set) : read_users_file(prefix);
    if (!found)
        found = gs_text_line_after("/etc/nccl.conf", prefix);
    gs_text_set(value, size, "%s", found ? found : "");
    return found != NULL;
}

static int64_t count_of(const char *name, int64_t otherwise)
{
    char value[32];
    gs_nccl_variable(name, value, sizeof value);
    int64_t count = strtoll(value, NULL, 0);
    return count > 0 ? count : otherwise;
}

int gs_nccl_channels_for(int ctas)
{
    enum { MAX_CHANNELS = 64 };
    int64_t most = count_of("NCCL_MAX_CTAS", ctas);
    int64_t least = gs_min(count_of("NCCL_MIN_CTAS", ctas), most);
    /* NCCL cuts its channels down first, and then copies them until there are enough. */
    most = gs_min(most, count_of("NCCL_MAX_NCHANNELS", count_of("NCCL_MAX_NRINGS", most)));
    least = gs_max(least, count_of("NCCL_MIN_NCHANNELS", count_of("NCCL_MIN_NRINGS", least)));
    return (int)gs_min(gs_max(most, least), MAX_CHANNELS);
}
