#include "common/armor.h"

char *armor_encode(GVariant *value)
{
    g_autoptr(GVariant) held = g_variant_ref_sink(value);

    return g_base64_encode(g_variant_get_data(held), g_variant_get_size(held));
}

GVariant *armor_decode(const char *type, const char *text)
{
    size_t length;
    guchar *bytes = g_base64_decode(text, &length);

    return g_variant_ref_sink(
        g_variant_new_from_data(G_VARIANT_TYPE(type), bytes, length, FALSE, g_free, bytes));
}
