/* The text that PMI-1 and PMI-2 exchange: finding a message in a stream, reading its fields, and
 * writing one. It knows no command, and serves both ends of the socket. */
#ifndef WIREUP_WIRE_H
#define WIREUP_WIRE_H

#include "common/base/error.h"

#include <stddef.h>
#include <sys/types.h>

constexpr int WIRE_MESSAGE_MAX = 1000000;

enum wire_format {
    WIRE_LINE,  /* PMI-1: "cmd=put key=a value=b\n" */
    WIRE_BLOCK, /* PMI-1's spawn: a field on each line, from "mcmd=" to the last "endcmd" */
    WIRE_FRAME, /* PMI-2: six characters of length, then "cmd=kvs-put;key=a;value=b;" */
};

/* In a line, a value ends before the next word that has a '=' in it. A request may end in a value,
 * port or message that has such words, whereas servers put further fields after them. */
enum wire_direction {
    WIRE_REQUEST,
    WIRE_REPLY
};

struct wire_message {
    enum wire_format format;
    const char *command;
    const char *fields, *end;
};

struct wire_field {
    const char *key, *value;
};

/* Parses the first message in place; the message points into `bytes`. Returns its length, 0 if it
 * is incomplete (and then nothing is modified), or -1 if it is malformed or too long. */
ssize_t wire_parse(char *bytes, size_t length, enum wire_direction direction,
                   struct wire_message *message, struct error *err);

/* Steps through the fields, the command first. Start with a zeroed `field`. */
bool wire_next(const struct wire_message *message, struct wire_field *field);
/* Returns the first value of that key, or NULL. */
const char *wire_get(const struct wire_message *message, const char *key);
/* Returns `fallback` if the field is absent or is not an int. */
int wire_get_int(const struct wire_message *message, const char *key, int fallback);
bool wire_get_bool(const struct wire_message *message, const char *key, bool fallback);

/* As the two above, for any text, which may be NULL. */
int wire_to_int(const char *text, int fallback);
bool wire_to_bool(const char *text, bool fallback);
/* Reads "3,1,4". Returns how many numbers there are, having stored the first `capacity`, or -1. */
int wire_to_ints(const char *text, int *values, int capacity);

/* Start with a zeroed writer and reuse it: it keeps its buffer. Release it with free(bytes). */
struct wire_writer {
    char *bytes;
    size_t length, capacity;
    enum wire_format format;
    const char *fault;
};

void wire_begin(struct wire_writer *writer, enum wire_format format, const char *command);
/* A NULL value writes the key alone. */
void wire_add(struct wire_writer *writer, const char *key, const char *value);
void wire_add_int(struct wire_writer *writer, const char *key, long value);
void wire_add_bool(struct wire_writer *writer, const char *key, bool value);
/* Adds a field whose key is `prefix` followed by `index`. */
void wire_add_indexed(struct wire_writer *writer, const char *prefix, int index, const char *value);
/* Completes the message. Returns -1 if any part of it could not be written. */
int wire_end(struct wire_writer *writer, struct error *err);

#endif
