/* The pmi backend: each page of the journal is one PMI key, "wireup-RANK-PAGE", in base64. Some
 * servers allow a rank only about three keys, and each get is a round trip, so pages are as large
 * as the server's values. */
#include "common/lib/db.h"

#include "common/lib/journal.h"
#include "common/lib/status.h"
#include "plugins/pmi/link.h"

#include <stdatomic.h>
#include <string.h>

/* Over PMI-2, Hydra 4.0 ends the job if a get misses before the first fence. Nothing can be there
 * by then, unless the server is wireup, where a rank may have initialised before. */
static atomic_bool readable;

static int pmi_priority(const void *context, struct error *err)
{
    const struct discovery *d = context;

    if (!d->plugin->leave) {
        errorf(err, "%s", d->no_server.text);
        return CHOICE_UNUSABLE;
    }
    return discovery_has_socket(d, "PMI_FD", err) ? 40 : CHOICE_UNUSABLE;
}

static int pmi_open(const struct discovery *d)
{
    int status = pmi_link_open(pmi_link_refuses(d, 1) ? 2 : 1);

    if (status == WIREUP_OK)
        readable = pmi_client_info(pmi_link)->wireup || pmi_client_info(pmi_link)->version == 1;
    return status;
}

static size_t value_max(void)
{
    return MIN(pmi_client_info(pmi_link)->value_max, PMI_VALUE_SIZE - 1);
}

static size_t pmi_page_size(void)
{
    return MAX(value_max() * 3 / 4, 2);
}

static const char *page_key(char key[PMI_KEY_SIZE], int rank, uint32_t number)
{
    g_snprintf(key, PMI_KEY_SIZE, "wireup-%d-%u", rank, number);
    return key;
}

static int pmi_put_page(int rank, uint32_t number, const uint8_t *bytes, size_t size)
{
    g_autofree char *text = g_base64_encode(bytes, size);
    char key[PMI_KEY_SIZE];

    /* Padding takes room, and '=' has a meaning on the wire. */
    text[strcspn(text, "=")] = '\0';
    return pmi_link_status(
        pmi_client_put(pmi_link, page_key(key, rank, number), text, last_error()), "commit");
}

static int pmi_get_page(wireup_proc_t proc, uint32_t number, GByteArray *page)
{
    if (!readable)
        return WIREUP_ERR_NOT_FOUND;
    bool own_job = strcmp(proc.job, pmi_client_info(pmi_link)->job) == 0;
    char key[PMI_KEY_SIZE];
    char text[PMI_VALUE_SIZE + 3];
    ssize_t length =
        pmi_client_get(pmi_link, own_job ? nullptr : proc.job, proc.rank,
                       page_key(key, proc.rank, number), text, PMI_VALUE_SIZE, last_error());
    int state = 0;
    unsigned saved = 0;

    if (length < 0)
        return pmi_link_status(length, "fetch");
    length = length < PMI_VALUE_SIZE ? length : 0;
    while (length % 4 != 0)
        text[length++] = '=';
    g_byte_array_set_size(page, length + 3);
    g_byte_array_set_size(page, g_base64_decode_step(text, length, page->data, &state, &saved));
    return WIREUP_OK;
}

static int pmi_fence(void)
{
    int status = pmi_link_status(pmi_client_fence(pmi_link, last_error()), "fence");

    readable = true;
    return status;
}

const struct db_plugin db_pmi = {
    .choice = {"pmi", pmi_priority},
    .fetch_priority = 40,
    .fetch = journal_fetch,
    .open = pmi_open,
    .close = pmi_link_close,
    .fence = pmi_fence,
    .page_size = pmi_page_size,
    .put_page = pmi_put_page,
    .get_page = pmi_get_page,
};
