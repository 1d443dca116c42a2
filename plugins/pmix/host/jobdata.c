/* Clients whose handshakes differ only in the rank get the same job data, so libpmix is asked once.
 */
#include "plugins/pmix/host/line.h"

#include <string.h>

static struct {
    const struct line *model;
    GBytes *reply;
    GQueue waiting; /* lines */
} job_data;

static void share(void)
{
    for (struct line *line; job_data.reply && (line = g_queue_pop_head(&job_data.waiting));)
        if (line->client)
            line_reply(line, line->waiting_tag, job_data.reply);
}

bool jobdata_answer(struct line *line, uint32_t tag)
{
    const struct line *model = job_data.model;
    size_t after = line->rank_offset + sizeof(uint32_t), length;
    const char *bytes = g_bytes_get_data(line->handshake, &length);

    if (!model)
        job_data.model = line;
    if (!model || length != g_bytes_get_size(model->handshake) ||
        memcmp(bytes + after, (const char *)g_bytes_get_data(model->handshake, NULL) + after,
               length - after) != 0)
        return false;
    line->waiting_tag = tag;
    g_queue_remove(&job_data.waiting, line);
    g_queue_push_tail(&job_data.waiting, line);
    share();
    return true;
}

void jobdata_note(const struct line *line, const char *body, size_t length)
{
    if (line != job_data.model || job_data.reply)
        return;
    job_data.reply = g_bytes_new(body, length);
    share();
}
