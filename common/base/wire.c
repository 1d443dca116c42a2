#include "common/base/wire.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
    HEADER = 6, /* the characters that give a frame's length */
    NUMBER_SIZE = 24,
};

static bool starts_with(const char *at, const char *end, const char *prefix)
{
    size_t length = strlen(prefix);

    return (size_t)(end - at) >= length && memcmp(at, prefix, length) == 0;
}

/* Reads digits with spaces on either side. Returns -1 if there is anything else. */
static long read_count(const char *at, const char *end)
{
    long count = -1;

    while (at < end && *at == ' ')
        at++;
    for (; at < end && *at >= '0' && *at <= '9' && count <= WIRE_MESSAGE_MAX; at++)
        count = (count < 0 ? 0 : count * 10) + (*at - '0');
    while (at < end && *at == ' ')
        at++;
    return at == end ? count : -1;
}

/* A spawn is one message, however many programs it has. Returns its end, or NULL. */
static const char *find_last_block(const char *at, const char *end)
{
    long total = 0, so_far = 0;

    for (const char *stop; (stop = memchr(at, '\n', end - at)); at = stop + 1) {
        if (starts_with(at, stop, "totspawns="))
            total = read_count(at + strlen("totspawns="), stop);
        else if (starts_with(at, stop, "spawnssofar="))
            so_far = read_count(at + strlen("spawnssofar="), stop);
        else if (starts_with(at, end, "endcmd\n") && so_far >= total)
            return stop;
    }
    return nullptr;
}

static ssize_t measure(const char *bytes, size_t length, enum wire_format *format,
                       struct error *err)
{
    const char *end = bytes + (length < WIRE_MESSAGE_MAX ? length : WIRE_MESSAGE_MAX);
    const char *last;
    long body;

    if (starts_with(bytes, end, "cmd=")) {
        *format = WIRE_LINE;
        last = memchr(bytes, '\n', end - bytes);
    } else if (starts_with(bytes, end, "mcmd=")) {
        *format = WIRE_BLOCK;
        last = find_last_block(bytes, end);
    } else if (length < HEADER && !memchr(bytes, '\n', length)) {
        return 0;
    } else {
        *format = WIRE_FRAME;
        body = length < HEADER ? -1 : read_count(bytes, bytes + HEADER);
        if (body < 0)
            return errorf(err, "a PMI message starts with neither \"cmd=\" nor a length");
        if (HEADER + body <= WIRE_MESSAGE_MAX)
            return length >= (size_t)(HEADER + body) ? HEADER + body : 0;
        last = nullptr;
        length = HEADER + body;
    }
    if (last)
        return last + 1 - bytes;
    if (length >= WIRE_MESSAGE_MAX)
        return errorf(err, "a PMI message is longer than the limit of %d bytes", WIRE_MESSAGE_MAX);
    return 0;
}

/* The three splitters rewrite the text from `at` to `end` as key, NUL, value, NUL, ..., which is
 * never longer, and return where that ends. */

static char *keep_field(char *out, char *key, char *equals, const char *stop)
{
    size_t length = stop - key;

    *equals = '\0';
    memmove(out, key, length);
    out[length] = '\0';
    return out + length + 1;
}

static bool takes_rest_of_line(const char *key, const char *end)
{
    return starts_with(key, end, "value=") || starts_with(key, end, "port=") ||
           starts_with(key, end, "message=") || starts_with(key, end, "error_msg=");
}

static char *split_line(char *at, char *end, enum wire_direction direction)
{
    char *out = at, *key = nullptr, *equals = nullptr, *stop = at;

    end[-1] = ' ';
    for (char *space; at < end; at = space + 1) {
        char *sign;

        space = memchr(at, ' ', end - at);
        sign = memchr(at, '=', space - at);
        if (sign) {
            if (key)
                out = keep_field(out, key, equals, stop);
            key = at;
            equals = sign;
            if (direction == WIRE_REQUEST && takes_rest_of_line(key, end))
                space = end - 1;
        }
        if (space > at)
            stop = space;
    }
    return key ? keep_field(out, key, equals, stop) : out;
}

static char *split_block(char *at, const char *end)
{
    char *out = at;

    for (char *stop; at < end; at = stop + 1) {
        char *equals;

        stop = memchr(at, '\n', end - at);
        equals = memchr(at, '=', stop - at);
        if (equals)
            out = keep_field(out, at, equals, stop);
    }
    return out;
}

/* Returns NULL if a field has no '=' or no ';'. In a value, ";;" stands for ';'. */
static char *split_frame(char *at, const char *end)
{
    char *out = at;

    while (at < end) {
        char *stop = memchr(at, ';', end - at);
        char *equals = stop ? memchr(at, '=', stop - at) : nullptr;

        if (!equals)
            return nullptr;
        out = keep_field(out, at, equals, stop);
        for (at = stop + 1; at < end && *at == ';'; at = stop + 1) {
            stop = memchr(at + 1, ';', end - at - 1);
            if (!stop)
                return nullptr;
            memmove(out - 1, at, stop - at);
            out += stop - at;
            out[-1] = '\0';
        }
    }
    return out;
}

ssize_t wire_parse(char *bytes, size_t length, enum wire_direction direction,
                   struct wire_message *message, struct error *err)
{
    ssize_t used = measure(bytes, length, &message->format, err);
    char *end;

    if (used <= 0)
        return used;
    end = bytes + used;
    if (memchr(bytes, '\0', used))
        return errorf(err, "a PMI message has a NUL byte in it");
    if (message->format == WIRE_LINE) {
        message->end = split_line(bytes, end, direction);
    } else if (message->format == WIRE_BLOCK) {
        message->end = split_block(bytes, end);
    } else {
        bytes += HEADER;
        message->end = starts_with(bytes, end, "cmd=") ? split_frame(bytes, end) : nullptr;
        if (!message->end)
            return errorf(err, "a PMI-2 message is not of the form \"cmd=NAME;key=value;\"");
    }
    message->fields = bytes;
    message->command = bytes + strlen(bytes) + 1;
    return used;
}

bool wire_next(const struct wire_message *message, struct wire_field *field)
{
    const char *key = field->value ? field->value + strlen(field->value) + 1 : message->fields;

    if (key >= message->end)
        return false;
    field->key = key;
    field->value = key + strlen(key) + 1;
    return true;
}

const char *wire_get(const struct wire_message *message, const char *key)
{
    for (struct wire_field field = {}; wire_next(message, &field);) {
        if (strcmp(field.key, key) == 0)
            return field.value;
    }
    return nullptr;
}

/* Returns where the number ends, or NULL. */
static const char *read_int(const char *text, int *value)
{
    char *end;
    long wide;

    errno = 0;
    wide = strtol(text, &end, 10);
    *value = (int)wide;
    return errno || end == text || wide < INT_MIN || wide > INT_MAX ? nullptr : end;
}

int wire_to_int(const char *text, int fallback)
{
    int value;

    return text && (text = read_int(text, &value)) && !*text ? value : fallback;
}

int wire_to_ints(const char *text, int *values, int capacity)
{
    for (int count = 0, value;; text++) {
        text = read_int(text, &value);
        if (!text || (*text && *text != ','))
            return -1;
        if (count < capacity)
            values[count] = value;
        count++;
        if (!*text)
            return count;
    }
}

bool wire_to_bool(const char *text, bool fallback)
{
    if (!text)
        return fallback;
    return strcasecmp(text, "true") == 0 || strcasecmp(text, "yes") == 0 ||
           wire_to_int(text, 0) != 0;
}

int wire_get_int(const struct wire_message *message, const char *key, int fallback)
{
    return wire_to_int(wire_get(message, key), fallback);
}

bool wire_get_bool(const struct wire_message *message, const char *key, bool fallback)
{
    return wire_to_bool(wire_get(message, key), fallback);
}

static void append(struct wire_writer *writer, const char *bytes, size_t length)
{
    size_t needed = writer->length + length;

    if (needed > WIRE_MESSAGE_MAX)
        writer->fault = "the message is too long for PMI";
    if (writer->fault)
        return;
    if (needed > writer->capacity) {
        char *larger = realloc(writer->bytes, 2 * needed + BUFSIZ);

        if (!larger) {
            writer->fault = "out of memory";
            return;
        }
        writer->bytes = larger;
        writer->capacity = 2 * needed + BUFSIZ;
    }
    memcpy(writer->bytes + writer->length, bytes, length);
    writer->length = needed;
}

void wire_begin(struct wire_writer *writer, enum wire_format format, const char *command)
{
    writer->length = 0;
    writer->format = format;
    writer->fault = nullptr;
    if (format == WIRE_FRAME)
        append(writer, "      ", HEADER);
    wire_add(writer, format == WIRE_BLOCK ? "mcmd" : "cmd", command);
}

void wire_add(struct wire_writer *writer, const char *key, const char *value)
{
    static const char ends[] = {[WIRE_LINE] = ' ', [WIRE_BLOCK] = '\n', [WIRE_FRAME] = ';'};

    append(writer, key, strlen(key));
    if (value) {
        append(writer, "=", 1);
        if (writer->format == WIRE_FRAME) {
            for (const char *stop; (stop = strchr(value, ';')); value = stop + 1) {
                append(writer, value, stop - value);
                append(writer, ";;", 2);
            }
        } else if (strchr(value, '\n')) {
            writer->fault = "PMI-1 cannot carry a newline";
        }
        append(writer, value, strlen(value));
    }
    append(writer, &ends[writer->format], 1);
}

void wire_add_int(struct wire_writer *writer, const char *key, long value)
{
    char text[NUMBER_SIZE];

    snprintf(text, sizeof text, "%ld", value);
    wire_add(writer, key, text);
}

void wire_add_bool(struct wire_writer *writer, const char *key, bool value)
{
    wire_add(writer, key, value ? "TRUE" : "FALSE");
}

void wire_add_indexed(struct wire_writer *writer, const char *prefix, int index, const char *value)
{
    char text[NUMBER_SIZE];

    append(writer, prefix, strlen(prefix));
    snprintf(text, sizeof text, "%d", index);
    wire_add(writer, text, value);
}

int wire_end(struct wire_writer *writer, struct error *err)
{
    char text[NUMBER_SIZE];

    if (writer->fault)
        return errorf(err, "%s", writer->fault);
    if (writer->format == WIRE_FRAME)
        memcpy(writer->bytes, text, snprintf(text, sizeof text, "%zu", writer->length - HEADER));
    else
        writer->bytes[writer->length - 1] = '\n';
    return 0;
}
