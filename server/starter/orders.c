#include "server/starter/orders.h"

#include "common/armor.h"
#include "server/message.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define ORDERS_TYPE "(ayayayayqaayaayayva" ORDERS_APP "uuu)"
#define HEADING "wireup " PACKAGE_VERSION "\n"

int orders_write(const struct orders *orders, int fd, struct error *err)
{
    /* As text, which survives a remote shell that is not clean for all bytes. */
    g_autofree char *text = armor_encode(g_variant_new(
        "(^ay^ay^ay^ayq@aay@aay^ayv@a" ORDERS_APP "uuu)", orders->key, orders->host,
        orders->name_variable, orders->address_variable, orders->port,
        variant_strings(orders->handoff), variant_strings(orders->environment), orders->directory,
        map_pack(orders->map), orders->apps, orders->reader, orders->prompter, orders->cautioner));

    if (dprintf(fd, HEADING "%s\n", text) < 0)
        return errorf(err, "cannot write the nodes' orders: %s", strerror(errno));
    return 0;
}

int orders_read(struct orders *orders, const char *path, struct error *err)
{
    FILE *file = path ? fopen(path, "re") : stdin;
    g_autofree char *heading = nullptr, *text = nullptr;

    if (!file)
        return errorf(err, "cannot read %s: %s", path, strerror(errno));
    bool complete =
        getline(&heading, &(size_t){0}, file) > 0 && getline(&text, &(size_t){0}, file) > 0;

    if (path)
        fclose(file);
    if (!complete) // NOLINTNEXTLINE(clang-analyzer-unix.Malloc): g_autofree frees the lines
        return errorf(err, "no orders came from wireup run; does a login script read its input?");
    if (strcmp(heading, HEADING) != 0)
        return errorf(err,
                      "this is wireup " PACKAGE_VERSION ", but the job was started by %.40s; "
                      "install one version on all hosts",
                      g_strchomp(heading));
    GVariant *whole = armor_decode(ORDERS_TYPE, text);
    g_autoptr(GVariant) map = nullptr;

    g_variant_get(whole, "(^&ay^&ay^&ay^&ayq^aay^aay^&ayv@a" ORDERS_APP "uuu)", &orders->key,
                  &orders->host, &orders->name_variable, &orders->address_variable, &orders->port,
                  &orders->handoff, &orders->environment, &orders->directory, &map, &orders->apps,
                  &orders->reader, &orders->prompter, &orders->cautioner);
    orders->map = map_unpack(map, err);
    return orders->map ? 0 : -1;
}
