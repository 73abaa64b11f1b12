#include "comm/fabric/nccl_conf.h"

#include <limits.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/sizes.h"
#include "base/text.h"

/* NCCL knows no quotes, spaces or `export` in these files, and a variable's first line counts. */
static bool read_file(const char *path, const char *name, char *value, size_t size)
{
    FILE *file = fopen(path, "re");
    char line[PATH_MAX];
    size_t length = strlen(name);
    bool found = false;
    while (file && !found && fgets(line, sizeof line, file))
        found = strncmp(line, name, length) == 0 && line[length] == '=';
    if (file)
        fclose(file);
    if (found) {
        line[strcspn(line, "\r\n")] = '\0';
        gs_text_copy(value, size, line + length + 1);
    }
    return found;
}

static bool read_home(const char *home, const char *name, char *value, size_t size)
{
    char path[PATH_MAX] = "";
    gs_text_append(path, sizeof path, "%s/.nccl.conf", home ? home : "");
    return home && read_file(path, name, value, size);
}

/* Newer releases of NCCL take the home folder from $HOME, and older ones from the account. */
static bool read_users_file(const char *name, char *value, size_t size)
{
    const char *path = getenv("NCCL_CONF_FILE");
    if (path && path[0])
        return read_file(path, name, value, size);
    if (read_home(getenv("HOME"), name, value, size))
        return true;
    const struct passwd *account = getpwuid(getuid());
    return account && read_home(account->pw_dir, name, value, size);
}

bool gs_nccl_variable(const char *name, char *value, size_t size)
{
    const char *set = getenv(name);
    gs_text_copy(value, size, set ? set : "");
    return set || read_users_file(name, value, size) ||
           read_file("/etc/nccl.conf", name, value, size);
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
