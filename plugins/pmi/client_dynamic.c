/* A PMI client's requests that reach beyond its job: names, spawn and connect. */
#include "plugins/pmi/channel.h"

#include <string.h>

static int name_field(const struct pmi_client *client, const char *name, struct pmi_pair *field,
                      struct error *err)
{
    *field = (struct pmi_pair){client->frames ? "name" : "service", name};
    return channel_check(client, "service name", name, PMI_KEY_MAX, err);
}

int pmi_client_publish(struct pmi_client *client, const char *name, const char *port,
                       struct error *err)
{
    struct pmi_pair fields[] = {{0}, {"port", port}, {}};

    if (name_field(client, name, fields, err) < 0 ||
        channel_check(client, "port", port, client->info.value_max, err) < 0)
        return -1;
    return channel_tell(client, PMI_PUBLISH, fields, err);
}

ssize_t pmi_client_lookup(struct pmi_client *client, const char *name, char *port, size_t size,
                          struct error *err)
{
    struct pmi_pair fields[2] = {{0}};

    if (name_field(client, name, fields, err) < 0)
        return -1;
    return channel_ask(client, PMI_LOOKUP, fields, "port", port, size, err);
}

int pmi_client_unpublish(struct pmi_client *client, const char *name, struct error *err)
{
    struct pmi_pair fields[2] = {{0}};

    if (name_field(client, name, fields, err) < 0)
        return -1;
    return channel_tell(client, PMI_UNPUBLISH, fields, err);
}

static void add_pairs(struct wire_writer *writer, const char *count_key, const char *key_prefix,
                      const char *value_prefix, const struct pmi_pair *pairs, int count)
{
    wire_add_int(writer, count_key, count);
    for (int i = 0; i < count; i++) {
        wire_add_indexed(writer, key_prefix, i, pairs[i].key);
        wire_add_indexed(writer, value_prefix, i, pairs[i].value);
    }
}

static void write_pmi1_spawn(struct wire_writer *writer, const struct pmi_program *programs,
                             int count, const struct pmi_pair *preput, int preput_count)
{
    for (const struct pmi_program *program = programs; program < programs + count; program++) {
        if (program > programs)
            wire_add(writer, "mcmd", "spawn");
        wire_add_int(writer, "nprocs", program->processes);
        wire_add(writer, "execname", program->command);
        wire_add_int(writer, "totspawns", count);
        wire_add_int(writer, "spawnssofar", program - programs + 1);
        wire_add_int(writer, "argcnt", program->argument_count);
        for (int i = 0; i < program->argument_count; i++)
            wire_add_indexed(writer, "arg", i + 1, program->arguments[i]);
        add_pairs(writer, "preput_num", "preput_key_", "preput_val_", preput,
                  program == programs ? preput_count : 0);
        add_pairs(writer, "info_num", "info_key_", "info_val_", program->info, program->info_count);
        wire_add(writer, "endcmd", nullptr);
    }
}

static void write_pmi2_spawn(struct wire_writer *writer, const struct pmi_program *programs,
                             int count, const struct pmi_pair *preput, int preput_count)
{
    wire_add_int(writer, "ncmds", count);
    add_pairs(writer, "preputcount", "ppkey", "ppval", preput, preput_count);
    for (const struct pmi_program *program = programs; program < programs + count; program++) {
        wire_add(writer, "subcmd", program->command);
        wire_add_int(writer, "maxprocs", program->processes);
        wire_add_int(writer, "argc", program->argument_count);
        for (int i = 0; i < program->argument_count; i++)
            wire_add_indexed(writer, "argv", i, program->arguments[i]);
        add_pairs(writer, "infokeycount", "infokey", "infoval", program->info, program->info_count);
    }
}

int pmi_client_spawn(struct pmi_client *client, const struct pmi_program *programs, int count,
                     const struct pmi_pair *preput, int preput_count, char *job, size_t size,
                     struct error *err)
{
    const char *text;
    int status;

    if (count < 1)
        return errorf(err, "a spawn names no program");
    (client->frames ? write_pmi2_spawn : write_pmi1_spawn)(channel_begin(client, PMI_SPAWN),
                                                           programs, count, preput, preput_count);
    status = channel_call(client, err);
    if (status == 0) {
        text = wire_get(&client->reply, "errcodes");
        if (text && text[strspn(text, "0,")])
            status = errorf(err, "the PMI server could not start every process: %s", text);
        text = wire_get(&client->reply, "jobid");
        channel_copy(text ? text : "", job, size);
    }
    channel_end(client);
    return status < 0 ? -1 : 0;
}

/* Other servers end the job when they get one of these. */
static int tell_wireup(struct pmi_client *client, enum pmi_command command, const char *job,
                       struct error *err)
{
    if (!client->info.wireup)
        return errorf(err, "only wireup's PMI server can connect one job to another");
    return channel_tell(client, command, (struct pmi_pair[]){{"jobid", job}, {}}, err);
}

int pmi_client_connect(struct pmi_client *client, const char *job, struct error *err)
{
    return tell_wireup(client, PMI_CONNECT, job, err);
}

int pmi_client_disconnect(struct pmi_client *client, const char *job, struct error *err)
{
    return tell_wireup(client, PMI_DISCONNECT, job, err);
}
