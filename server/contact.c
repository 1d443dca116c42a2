#include "server/contact.h"

#include <errno.h>
#include <glib.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define GROUP "wireup server"

enum {
    LARGEST_FILE = 64 * 1024
};

int contact_read(const char *path, struct contact *contact, struct error *err)
{
    g_autoptr(GKeyFile) file = g_key_file_new();
    struct stat status;

    if (stat(path, &status) < 0)
        return errorf(err, "%s: %s; start 'wireup serve --file' first", path, strerror(errno));
    if (status.st_uid != getuid() || status.st_mode & 077)
        return errorf(err, "%s holds a secret, so it must be yours and private (chmod 600)", path);
    if (S_ISREG(status.st_mode) && status.st_size < LARGEST_FILE)
        g_key_file_load_from_file(file, path, G_KEY_FILE_NONE, nullptr);
    *contact = (struct contact){g_key_file_get_string_list(file, GROUP, "hosts", nullptr, nullptr),
                                g_key_file_get_integer(file, GROUP, "port", nullptr),
                                g_key_file_get_string(file, GROUP, "secret", nullptr)};
    if (contact->hosts && contact->hosts[0] && contact->port && contact->secret)
        return 0;
    contact_clear(contact);
    return errorf(err, "%s was not written by 'wireup serve'", path);
}

int contact_write(const char *path, const struct contact *contact, struct error *err)
{
    g_autoptr(GKeyFile) file = g_key_file_new();
    struct contact old = {};
    struct stat status;

    if (lstat(path, &status) == 0 && (status.st_size || !S_ISREG(status.st_mode)) &&
        contact_read(path, &old, nullptr) < 0)
        return errorf(err, "%s exists, and is not a file of yours from 'wireup serve'", path);
    contact_clear(&old);
    g_key_file_set_string_list(file, GROUP, "hosts", (const char *const *)contact->hosts,
                               g_strv_length(contact->hosts));
    g_key_file_set_integer(file, GROUP, "port", (int)contact->port);
    g_key_file_set_string(file, GROUP, "secret", contact->secret);

    g_autofree char *text = g_key_file_to_data(file, nullptr, nullptr);
    g_autofree char *temporary = g_strconcat(path, ".XXXXXX", nullptr);
    int fd = g_mkstemp(temporary);
    if (fd < 0)
        return errorf(err, "cannot write %s: %s", path, strerror(errno));
    bool written = write(fd, text, strlen(text)) == (ssize_t)strlen(text);
    if (close(fd) == 0 && written && rename(temporary, path) == 0)
        return 0;
    errorf(err, "cannot write %s: %s", path, strerror(errno));
    unlink(temporary);
    return -1;
}

void contact_clear(struct contact *contact)
{
    g_clear_pointer(&contact->hosts, g_strfreev);
    g_clear_pointer(&contact->secret, g_free);
}
