#include "server/spawned.h"

#include "common/armor.h"
#include "mapping/allocation.h"
#include "mapping/hostlist.h"

#define SPAWNED_TYPE "(ta(ayu)" SPAWN_REQUEST ")"

char *spawned_encode(uint64_t reservation, GVariant *slots, GVariant *request)
{
    return armor_encode(g_variant_new("(t@a(ayu)@" SPAWN_REQUEST ")", reservation, slots, request));
}

bool spawned_decode(char *const *environment, struct spawned *spawned)
{
    const char *text = g_environ_getenv((char **)environment, SPAWNED_VARIABLE);
    gboolean must_init;

    if (!text)
        return false;
    g_autoptr(GVariant) whole = armor_decode(SPAWNED_TYPE, text);

    g_variant_get(whole, "(t@a(ayu)(u@a" SPAWN_APP "@aaybb))", &spawned->reservation,
                  &spawned->slots, nullptr, &spawned->apps, &spawned->preput, nullptr, &must_init);
    spawned->must_init = must_init;
    return true;
}

uint32_t spawned_app_size(GVariant *apps, size_t app)
{
    g_autoptr(GVariant) fields = g_variant_get_child_value(apps, app);
    uint32_t count;

    g_variant_get_child(fields, 2, "u", &count);
    return count;
}

GVariant *spawned_pack_slots(const struct allocation *allocation)
{
    GVariantBuilder slots;

    g_variant_builder_init(&slots, G_VARIANT_TYPE("a(ayu)"));
    for (uint32_t index = 0; allocation && index < allocation_size(allocation);) {
        uint32_t each = allocation_host(allocation, index)->slots;
        g_autofree char *list = allocation_fold_alike(allocation, &index);

        g_variant_builder_add(&slots, "(^ayu)", list, each);
    }
    return g_variant_builder_end(&slots);
}

struct allocation *spawned_unpack_slots(GVariant *slots, struct error *err)
{
    g_autoptr(Allocation) allocation = allocation_create();
    GVariantIter runs;
    const char *list;
    uint32_t each;

    g_variant_iter_init(&runs, slots);
    while (g_variant_iter_next(&runs, "(^&ayu)", &list, &each)) {
        g_autoptr(GPtrArray) names = hostlist_expand(list, err);

        if (!names)
            return nullptr;
        for (guint i = 0; i < names->len; i++)
            if (!allocation_add(allocation, names->pdata[i], each, err))
                return nullptr;
    }
    return g_steal_pointer(&allocation);
}
