/* Each line of the input gets a frame's length, which mutation would seldom keep right. What
 * follows the last newline is sent as it is. */
#include "tests/fuzz/pmi_feed.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(GString) stream = g_string_new(nullptr);
    const char *at = (const char *)data, *end = at + size;

    for (const char *stop; (stop = memchr(at, '\n', end - at)); at = stop + 1) {
        g_string_append_printf(stream, "%-6td", stop - at);
        g_string_append_len(stream, at, stop - at);
    }
    g_string_append_len(stream, at, end - at);
    feed_job("cmd=init pmi_version=2 pmi_subversion=0\n", stream->str, stream->len);
    return 0;
}
