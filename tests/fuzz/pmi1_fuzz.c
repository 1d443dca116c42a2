/* The input is a task's stream, as it is. */
#include "tests/fuzz/pmi_feed.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    feed_job("cmd=init pmi_version=1 pmi_subversion=1\n", (const char *)data, size);
    return 0;
}
