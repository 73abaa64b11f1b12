/* Writing files whole, and finding programs. */
#include <dirent.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/atomic_file.h"
#include "base/file.h"
#include "base/process.h"
#include "base/text.h"
#include "check.h"

static char folder[] = "/tmp/gemmscale-files-XXXXXX";

static int enter_folder(void **state)
{
    (void)state;
    umask(027);
    return !mkdtemp(folder) || chdir(folder);
}

static int remove_folder(void **state)
{
    (void)state;
    return remove("file") || rmdir(folder);
}

static void expect_only_file(const char *text, mode_t mode)
{
    GS_AUTO_FREE char *found = NULL;
    assert_ok(gs_file_read("file", &found));
    assert_string_equal(found, text);
    struct stat facts;
    assert_int_equal(stat("file", &facts), 0);
    assert_int_equal(facts.st_mode & ALLPERMS, mode);
    struct dirent **entries;
    assert_int_equal(scandir(".", &entries, NULL, NULL), 3); /* with . and .. */
    for (int i = 0; i < 3; i++)
        free(entries[i]);
    free(entries);
}

TEST(only_a_users_file_keeps_its_old_mode)
{
    assert_ok(gs_file_write("file", GS_SHARED, "first"));
    expect_only_file("first", 0640);
    assert_ok(gs_file_write("file", GS_OWNER_ONLY, "secret"));
    expect_only_file("secret", 0600);
    chmod("file", 0664);
    gs_target target;
    assert_ok(gs_target_init(&target, "file", true));
    assert_ok(gs_target_write(&target, ""));
    expect_only_file("", 0664);
}

TEST(a_path_that_is_too_long_is_never_shortened_to_another)
{
    assert_ok(gs_file_write("file", GS_SHARED, "kept"));
    char slashes[PATH_MAX - sizeof ".file" + 1] = "";
    memset(slashes, '/', sizeof slashes - 1);
    assert_true(gs_file_exists(gs_file_path(".%sfile", slashes).text));
    assert_refused(gs_file_write(gs_file_path(".%sfile.2", slashes).text, GS_SHARED, "lost"),
                   "cannot write");
    expect_only_file("kept", 0640);
}

TEST(a_program_is_found_as_a_shell_finds_it)
{
    setenv("PATH", folder, true);
    assert_ok(gs_file_write("file", GS_SHARED, ""));
    assert_false(gs_process_exists("missing"));
    chmod("file", 0700);
    assert_true(gs_process_exists("file"));
    assert_false(gs_process_exists("file; true"));
    assert_false(gs_process_exists("fil?"));
}

RUN_TESTS(enter_folder, remove_folder)
