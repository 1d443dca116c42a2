#include "server/spawned.h"

#define SPAWNED_TYPE "(ta(ayu)" SPAWN_REQUEST ")"

char *spawned_encode(uint64_t reservation, GVariant *slots, GVariant *request)
{
    g_autoptr(GVariant) whole = g_variant_ref_sink(
        g_variant_new("(t@a(ayu)@" SPAWN_REQUEST ")", reservation, slots, request));

    return g_base64_encode(g_variant_get_data(whole), g_variant_get_size(whole));
}

bool spawned_decode(char *const *environment, struct spawned *spawned)
{
    const char *text = g_environ_getenv((char **)environment, SPAWNED_VARIABLE);
    gboolean must_init;
    size_t length;

    if (!text)
        return false;
    guchar *bytes = g_base64_decode(text, &length);
    g_autoptr(GVariant) whole = g_variant_ref_sink(
        g_variant_new_from_data(G_VARIANT_TYPE(SPAWNED_TYPE), bytes, length, FALSE, g_free, bytes));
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
