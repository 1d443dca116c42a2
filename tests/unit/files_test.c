/* A step's files, and the file of `wireup serve`. */
#include "server/contact.h"
#include "server/node/files.h"
#include "tests/unit/mapping_support.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static char *base;

static const char *in_base(const char *name)
{
    static char path[256];

    g_snprintf(path, sizeof path, "%s/%s", base, name);
    return path;
}

/* Runs a shell command in the scratch directory, and returns its output on one line. */
static const char *shell(const char *command)
{
    static char *output;

    g_free(output);
    ck_assert(g_spawn_sync(base, (char *[]){"/bin/sh", "-c", (char *)command, nullptr}, nullptr, 0,
                           nullptr, nullptr, &output, nullptr, nullptr, nullptr));
    return g_strchomp(g_strdelimit(output, "\n", ' '));
}

static const char *listing(void)
{
    return shell("find . -mindepth 1 -printf '%P\\n' | LC_ALL=C sort");
}

static void set_up(void)
{
    base = g_dir_make_tmp("files_test.XXXXXX", nullptr);
    shell("mkdir -p flat/sub tree/sub top precious; touch file flat/a flat/sub/b tree/keep "
          "tree/sub/c "
          "top/d precious/e; ln -s ../precious tree/link");
}

static void tear_down(void)
{
    shell("rm -r \"$PWD\"");
}

static struct files *register_all(void)
{
    struct files *files = files_create(base);

    files_register(files, &(struct cleanup){CLEANUP_FILE, false, in_base("file")});
    files_register(files, &(struct cleanup){CLEANUP_FILE, false, in_base("precious")});
    files_register(files, &(struct cleanup){CLEANUP_TREE, false, "precious"});
    files_register(files, &(struct cleanup){CLEANUP_DIRECTORY, false, in_base("flat")});
    files_register(files, &(struct cleanup){CLEANUP_TREE, false, in_base("tree/")});
    files_register(files, &(struct cleanup){CLEANUP_KEEP, false, in_base("tree/keep")});
    files_register(files, &(struct cleanup){CLEANUP_TREE, true, in_base("top")});
    return files;
}

#define SPARED "flat flat/sub flat/sub/b precious precious/e top tree tree/keep"

START_TEST(only_what_was_asked_for_is_removed)
{
    ck_assert_int_eq(chdir(base), 0);
    files_destroy(register_all());
    ck_assert_str_eq(listing(), SPARED);
}
END_TEST

START_TEST(a_sweep_finishes_a_dead_daemons_work_and_spares_a_living_ones)
{
    struct files *living = files_create(base);
    const char *directory = files_directory(living, nullptr);
    pid_t dead = fork();

    if (dead == 0)
        _exit(!register_all());
    waitpid(dead, nullptr, 0);
    ck_assert(g_file_test(in_base("file"), G_FILE_TEST_EXISTS));
    files_sweep(living);
    ck_assert(g_str_has_prefix(directory, base) && g_file_test(directory, G_FILE_TEST_IS_DIR));
    files_destroy(living);
    ck_assert_str_eq(listing(), SPARED);
}
END_TEST

START_TEST(a_contact_file_is_private_and_replaces_only_its_own_kind)
{
    struct contact written = {(char *[]){"a;b", "::1", nullptr}, 7, "s=t"}, found;
    struct error err;

    shell("echo notes >notes; chmod 600 notes");
    ck_assert_int_eq(contact_write(in_base("notes"), &written, &err), -1);
    ck_assert_str_eq(shell("cat notes"), "notes");
    ck_assert_int_eq(contact_write(in_base("meet"), &written, &err), 0);
    ck_assert_int_eq(contact_write(in_base("meet"), &written, &err), 0);
    ck_assert_int_eq(contact_read(in_base("meet"), &found, &err), 0);
    ck_assert(strcmp(found.hosts[0], "a;b") == 0 && found.port == 7 &&
              strcmp(found.secret, "s=t") == 0);
    contact_clear(&found);
    chmod(in_base("meet"), 0640);
    ck_assert_int_eq(contact_read(in_base("meet"), &found, &err), -1);
    assert_contains(err.text, "chmod 600");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, only_what_was_asked_for_is_removed);
    tcase_add_test(tests, a_sweep_finishes_a_dead_daemons_work_and_spares_a_living_ones);
    tcase_add_test(tests, a_contact_file_is_private_and_replaces_only_its_own_kind);
}
