#include "server/node/files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

/* Each request in it is two digits, for the kind and keep_top, then the path and a NUL. */
#define REQUESTS "cleanup"

enum {
    LEAST_FREE_BYTES = 1024 * 1024,
    MOST_DEPTH = 64
};

struct files {
    const char *bases[4];
    char *prefix;
    char *directory;
    int lock;
    GString *requests;
    GHashTable *known; /* the same as a set: every rank may make the same request */
};

struct files *files_create(const char *preferred)
{
    struct files *files = g_new0(struct files, 1);
    const char **base = files->bases;

    if (*preferred)
        *base++ = preferred;
    *base++ = "/dev/shm";
    *base = "/tmp";
    /* The host is in the name, since a lock on a shared file system may not be seen elsewhere. */
    files->prefix = g_strdup_printf("wireup-%u-%s.", getuid(), g_get_host_name());
    files->lock = -1;
    files->requests = g_string_new(nullptr);
    files->known = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
    return files;
}

static int open_directory(int parent, const char *name)
{
    return openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

/* It follows no link, stays on one file system, and touches only this user's files. */
static void remove_at(int parent, const char *name, const char *path, dev_t device, int depth,
                      bool keep_top, GHashTable *spared)
{
    struct stat status;

    if (fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW) < 0 || status.st_uid != getuid() ||
        (device && status.st_dev != device) || (spared && g_hash_table_contains(spared, path)))
        return;
    if (!S_ISDIR(status.st_mode)) {
        unlinkat(parent, name, 0);
        return;
    }
    DIR *listing = depth > 0 ? fdopendir(open_directory(parent, name)) : nullptr;
    if (!listing)
        return;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        g_autofree char *inner = g_build_filename(path, entry->d_name, nullptr);

        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            remove_at(dirfd(listing), entry->d_name, inner, status.st_dev, depth - 1, false,
                      spared);
    }
    closedir(listing);
    if (!keep_top)
        unlinkat(parent, name, AT_REMOVEDIR);
}

static void honour(const char *requests, size_t length)
{
    static const int depths[] = {
        [CLEANUP_FILE] = 0, [CLEANUP_DIRECTORY] = 1, [CLEANUP_TREE] = MOST_DEPTH};
    g_autoptr(GHashTable) spared = g_hash_table_new(g_str_hash, g_str_equal);

    /* A request that a kill has cut short has no NUL, and might name a parent directory. */
    while (length && requests[length - 1])
        length--;
    for (const char *at = requests; at < requests + length; at += strlen(at) + 1)
        if (strlen(at) > 2 && at[0] == '0' + CLEANUP_KEEP)
            g_hash_table_add(spared, (char *)at + 2);
    for (const char *at = requests; at < requests + length; at += strlen(at) + 1)
        if (strlen(at) > 2 && at[0] >= '0' && at[0] < '0' + CLEANUP_KEEP)
            remove_at(AT_FDCWD, at + 2, at + 2, 0, depths[at[0] - '0'], at[1] == '1', spared);
}

static void remove_tree(const char *path)
{
    remove_at(AT_FDCWD, path, path, 0, MOST_DEPTH, false, nullptr);
}

void files_destroy(struct files *files)
{
    if (!files)
        return;
    honour(files->requests->str, files->requests->len);
    if (files->directory) {
        remove_tree(files->directory);
        close(files->lock);
    }
    g_string_free(files->requests, TRUE);
    g_hash_table_unref(files->known);
    g_free(files->directory);
    g_free(files->prefix);
    g_free(files);
}

static int make_directory(struct files *files, const char *base)
{
    struct statvfs space;

    if (statvfs(base, &space) < 0)
        return -1;
    errno = ENOSPC;
    if (space.f_blocks && space.f_bavail * space.f_frsize < LEAST_FREE_BYTES)
        return -1;
    /* The list marks the directory as a daemon's, and comes only after the lock. */
    g_autofree char *path = g_strdup_printf("%s/%sXXXXXX", base, files->prefix);
    if (!g_mkdtemp(path))
        return -1;
    files->lock = open_directory(AT_FDCWD, path);
    flock(files->lock, LOCK_EX);
    if (mknodat(files->lock, REQUESTS, S_IFREG | 0600, 0) < 0) {
        int saved = errno;
        close(files->lock);
        rmdir(path);
        errno = saved;
        return -1;
    }
    files->directory = g_steal_pointer(&path);
    return 0;
}

const char *files_directory(struct files *files, struct error *err)
{
    struct error tried = {"there is no directory for temporary files"};

    for (const char *const *base = files->bases; *base && !files->directory; base++)
        if (make_directory(files, *base) < 0)
            errorf(&tried, "%s; %s: %s", tried.text, *base, strerror(errno));
    if (!files->directory)
        errorf(err, "%s; name another with the setting tmpdir", tried.text);
    return files->directory;
}

void files_register(struct files *files, const struct cleanup *cleanup)
{
    if (!g_path_is_absolute(cleanup->path))
        return;
    g_autofree char *path = g_canonicalize_filename(cleanup->path, nullptr);
    g_autofree char *request = g_strdup_printf("%d%d%s", cleanup->kind, cleanup->keep_top, path);
    size_t length = strlen(request) + 1;
    if (!g_hash_table_add(files->known, g_strdup(request)))
        return;
    g_string_append_len(files->requests, request, (gssize)length);
    int fd = files_directory(files, nullptr)
                 ? openat(files->lock, REQUESTS, O_WRONLY | O_APPEND | O_CLOEXEC)
                 : -1;
    /* If this fails, the request still holds for as long as the daemon lives. */
    if (fd >= 0 && write(fd, request, length) != (ssize_t)length && ftruncate(fd, 0) < 0)
        unlinkat(files->lock, REQUESTS, 0);
    if (fd >= 0)
        close(fd);
}

static void sweep_one(const char *path)
{
    g_autofree char *list = g_build_filename(path, REQUESTS, nullptr), *requests = nullptr;
    int fd = open_directory(AT_FDCWD, path);
    struct stat status;
    size_t length;

    if (fd < 0)
        return;
    if (fstat(fd, &status) == 0 && status.st_uid == getuid() && !(status.st_mode & 077) &&
        faccessat(fd, REQUESTS, F_OK, 0) == 0 && flock(fd, LOCK_EX | LOCK_NB) == 0 &&
        g_file_get_contents(list, &requests, &length, nullptr)) {
        honour(requests, length);
        remove_tree(path);
    }
    close(fd);
}

void files_sweep(const struct files *files)
{
    for (const char *const *base = files->bases; *base; base++) {
        g_autoptr(GDir) listing = g_dir_open(*base, 0, nullptr);

        for (const char *name; listing && (name = g_dir_read_name(listing));) {
            if (g_str_has_prefix(name, files->prefix)) {
                g_autofree char *path = g_build_filename(*base, name, nullptr);
                sweep_one(path);
            }
        }
    }
}
