#include "server/spawned.h"

#include "common/armor.h"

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
                  &spawned->slots, NULL, &spawned->apps, &spawned->preput, NULL, &must_init);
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
