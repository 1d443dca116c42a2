#include "common/lib/value.h"

#include "common/json.h"
#include "common/lib/status.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

wireup_value_t wireup_int(int64_t number)
{
    return (wireup_value_t){WIREUP_INT, sizeof number, {.i = number}};
}

wireup_value_t wireup_uint(uint64_t number)
{
    return (wireup_value_t){WIREUP_UINT, sizeof number, {.u = number}};
}

wireup_value_t wireup_float(double number)
{
    return (wireup_value_t){WIREUP_FLOAT, sizeof number, {.f = number}};
}

wireup_value_t wireup_string(const char *string)
{
    return (wireup_value_t){WIREUP_STRING, string ? strlen(string) : 0, {.string = string}};
}

wireup_value_t wireup_bytes(const void *bytes, size_t size)
{
    return (wireup_value_t){WIREUP_BYTES, size, {.bytes = bytes}};
}

const char *value_type_name(enum wireup_type type)
{
    static const char *const names[] = {"any", "int", "uint", "float", "string", "bytes"};

    return (unsigned)type < G_N_ELEMENTS(names) ? names[type] : "unknown";
}

/* Whether it points to memory. */
static bool value_is_indirect(const wireup_value_t *value)
{
    return value->type == WIREUP_STRING || value->type == WIREUP_BYTES;
}

int value_check(const char *key, wireup_value_t *value)
{
    if (!key)
        return MISSING("the key");
    if (!*key || strnlen(key, WIREUP_KEY_MAX + 1) > WIREUP_KEY_MAX)
        return FAIL(WIREUP_ERR_INVALID, "a key must have 1 to %d bytes, unlike '%.40s'",
                    WIREUP_KEY_MAX, key);
    if (value->type < WIREUP_INT || value->type > WIREUP_BYTES)
        return FAIL(WIREUP_ERR_INVALID, "the value of '%s' has no valid type", key);
    if (!value_is_indirect(value))
        value->size = sizeof value->as.u;
    else if (!value->as.bytes && (value->type == WIREUP_STRING || value->size > 0))
        return FAIL(WIREUP_ERR_INVALID, "the value of '%s' is a NULL pointer", key);
    else if (value->type == WIREUP_STRING)
        value->size = strnlen(value->as.string, (size_t)WIREUP_VALUE_MAX + 1);
    if (value->size > WIREUP_VALUE_MAX)
        return FAIL(WIREUP_ERR_INVALID, "the value of '%s' is over the limit of %d MiB", key,
                    WIREUP_VALUE_MAX >> 20);
    return WIREUP_OK;
}

wireup_value_t value_copy(const wireup_value_t *value)
{
    wireup_value_t copy = *value;

    if (value_is_indirect(value)) {
        char *bytes = g_malloc(value->size + 1);

        if (value->size > 0)
            memcpy(bytes, value->as.bytes, value->size);
        bytes[value->size] = '\0';
        copy.as.bytes = bytes;
    }
    return copy;
}

void wireup_value_free(wireup_value_t *value)
{
    if (!value)
        return;
    if (value_is_indirect(value))
        g_free((void *)value->as.bytes);
    *value = (wireup_value_t){WIREUP_ANY, 0, {}};
}

void wireup_pairs_free(wireup_pair_t *pairs, size_t count)
{
    for (size_t i = 0; pairs && i < count; i++) {
        g_free((char *)pairs[i].key);
        wireup_value_free(&pairs[i].value);
    }
    g_free(pairs);
}

void value_format(const wireup_value_t *value, GString *out)
{
    char number[G_ASCII_DTOSTR_BUF_SIZE];

    if (value->type == WIREUP_INT) {
        g_string_append_printf(out, "%" PRId64, value->as.i);
    } else if (value->type == WIREUP_UINT) {
        g_string_append_printf(out, "%" PRIu64, value->as.u);
    } else if (value->type == WIREUP_FLOAT) {
        /* Fifteen digits show 0.1 as it was typed. */
        g_ascii_formatd(number, sizeof number, "%.15g", value->as.f);
        if (g_ascii_strtod(number, nullptr) != value->as.f)
            g_ascii_dtostr(number, sizeof number, value->as.f);
        g_string_append(out, number);
    } else if (value->type == WIREUP_STRING) {
        g_string_append(out, value->as.string);
    } else if (value->size > 0) {
        g_autofree char *encoded = g_base64_encode(value->as.bytes, value->size);

        g_string_append(out, encoded);
    }
}

void value_format_json(const wireup_pair_t *pairs, size_t count, GString *out)
{
    g_autoptr(GString) text = g_string_new(nullptr);

    g_string_append_c(out, '{');
    for (size_t i = 0; i < count; i++) {
        const wireup_value_t *value = &pairs[i].value;

        g_string_append(out, i ? "," : "");
        json_append_string(out, pairs[i].key);
        g_string_append_c(out, ':');
        value_format(value, g_string_truncate(text, 0));
        if (value_is_indirect(value))
            json_append_string(out, text->str);
        else if (value->type == WIREUP_ANY ||
                 (value->type == WIREUP_FLOAT && !isfinite(value->as.f)))
            g_string_append(out, "null");
        else
            g_string_append(out, text->str);
    }
    g_string_append_c(out, '}');
}
