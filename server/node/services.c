#include "server/node/node.h"

#include "mapping/map.h"

struct asked {
    struct node *node;
    union {
        status_fn *status;
        names_fn *names;
        job_fn *job;
    };
    void *arg;
};

static void ask(struct host *host, enum message_type type, GVariant *args, reply_fn *reply,
                struct asked asked)
{
    struct asked *kept = g_new(struct asked, 1);

    *kept = asked;
    kept->node = node_of(host);
    kept->node->social = true;
    if (kept->node->cut_off)
        host->say(host, kept->node->cut_off);
    link_call(kept->node->coordinator, type, args, nullptr, reply, kept);
}

static void on_status(void *arg, const struct message *reply)
{
    g_autofree struct asked *asked = arg;

    asked->status(asked->arg, reply->status);
}

static void on_names(void *arg, const struct message *reply)
{
    g_autofree struct asked *asked = arg;
    size_t count = g_variant_n_children(reply->args);
    g_autofree struct name *names = g_new(struct name, count);

    variant_read_names(reply->args, names);
    asked->names(asked->arg, reply->status, names, count);
}

static void on_job(void *arg, const struct message *reply)
{
    g_autofree struct asked *asked = arg;
    g_autoptr(Map) map = reply->status == STATUS_OK ? variant_map(reply->args, 1) : nullptr;
    const char *job;

    g_variant_get_child(reply->args, 0, "^&ay", &job);
    if (map)
        asked->job(asked->arg, STATUS_OK, job, map);
    else
        asked->job(asked->arg, reply->status ? reply->status : STATUS_FAILED, nullptr, nullptr);
}

void services_publish(struct host *host, uint32_t local, const struct name *names, size_t count,
                      enum name_range range, enum name_life life, status_fn *done, void *arg)
{
    ask(host, MESSAGE_PUBLISH,
        g_variant_new("(uyy@" NAME_LIST ")", host->step->tasks[local].rank, range, life,
                      variant_names(names, count)),
        on_status, (struct asked){.status = done, .arg = arg});
}

void services_lookup(struct host *host, uint32_t local, char *const *keys, uint32_t wait,
                     unsigned timeout, names_fn *done, void *arg)
{
    ask(host, MESSAGE_LOOKUP,
        g_variant_new("(u@aayuu)", host->step->tasks[local].rank, variant_strings(keys), wait,
                      timeout),
        on_names, (struct asked){.names = done, .arg = arg});
}

void services_unpublish(struct host *host, uint32_t local, char *const *keys, status_fn *done,
                        void *arg)
{
    ask(host, MESSAGE_UNPUBLISH,
        g_variant_new("(ub@aay)", host->step->tasks[local].rank, !keys, variant_strings(keys)),
        on_status, (struct asked){.status = done, .arg = arg});
}

static const char *or_empty(const char *text)
{
    return text ? text : "";
}

void services_spawn(struct host *host, uint32_t local, const struct spawn *spawn, job_fn *done,
                    void *arg)
{
    /* Unless told otherwise, children start where their parent is now. */
    g_autofree char *link = g_strdup_printf("/proc/%d/cwd", tasks_pid(node_of(host), local, true));
    g_autofree char *here = g_file_read_link(link, nullptr);
    GVariantBuilder apps;

    g_variant_builder_init(&apps, G_VARIANT_TYPE("a" SPAWN_APP));
    for (const struct spawn_app *app = spawn->apps; app < spawn->apps + spawn->app_count; app++) {
        const char *base = here ? here : "/";
        g_autofree char *wdir = g_canonicalize_filename(or_empty(app->wdir), base);
        g_autofree char *hostfile =
            app->hostfile ? g_canonicalize_filename(app->hostfile, base) : nullptr;

        g_variant_builder_add(&apps, "(@aay@aayu^ay^ay^ay^ay^ay)", variant_strings(app->argv),
                              variant_strings(app->env), app->count, wdir, or_empty(app->hosts),
                              or_empty(hostfile), or_empty(app->path), base);
    }
    ask(host, MESSAGE_SPAWN,
        g_variant_new("(ua" SPAWN_APP "@aaybb)", host->step->tasks[local].rank, &apps,
                      variant_strings(spawn->preput), spawn->oversubscribe, spawn->must_init),
        on_job, (struct asked){.job = done, .arg = arg});
}

void services_describe(struct host *host, const char *job, job_fn *done, void *arg)
{
    ask(host, MESSAGE_DESCRIBE, g_variant_new_bytestring(job), on_job,
        (struct asked){.job = done, .arg = arg});
}
