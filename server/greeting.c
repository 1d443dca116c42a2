#include "server/greeting.h"

#include <glib.h>
#include <string.h>
#include <sys/random.h>

constexpr uint64_t MAGIC = 0x0a31707565726977U;

static void fill_randomly(void *bytes, size_t length)
{
    if (getrandom(bytes, length, 0) != (ssize_t)length)
        g_error("the kernel gives no random numbers");
}

void greeting_create(struct greeting *greeting)
{
    *greeting = (struct greeting){MAGIC, PACKAGE_VERSION, {}};
    fill_randomly(greeting->nonce, sizeof greeting->nonce);
}

bool greeting_is_wireup(const struct greeting *greeting)
{
    return greeting->magic == MAGIC;
}

int greeting_check_version(const struct greeting *greeting, struct error *err)
{
    if (!greeting_is_wireup(greeting))
        return errorf(err, "what answers there is not wireup");
    if (strncmp(greeting->version, PACKAGE_VERSION, sizeof greeting->version) != 0)
        return errorf(err, "it is wireup %.*s, and this is " PACKAGE_VERSION,
                      (int)sizeof greeting->version, greeting->version);
    return 0;
}

struct proof greeting_prove(const struct greeting greetings[2], enum role role, const char *key,
                            uint32_t callee)
{
    GHmac *hmac = g_hmac_new(G_CHECKSUM_SHA256, (const guchar *)key, strlen(key));
    uint32_t labels[] = {role, callee};
    struct proof proof;
    gsize length = sizeof proof.digest;

    g_hmac_update(hmac, (const guchar *)greetings, 2 * sizeof *greetings);
    g_hmac_update(hmac, (const guchar *)labels, sizeof labels);
    g_hmac_get_digest(hmac, proof.digest, &length);
    g_hmac_unref(hmac);
    return proof;
}

bool secret_equal(const void *a, const void *b, size_t length)
{
    const volatile uint8_t *x = a, *y = b;
    uint8_t difference = 0;

    for (size_t i = 0; i < length; i++)
        difference |= x[i] ^ y[i];
    return !difference;
}

char *secret_create(void)
{
    uint8_t bytes[24];

    fill_randomly(bytes, sizeof bytes);
    return g_base64_encode(bytes, sizeof bytes);
}

char *secret_derive(const char *key, const char *salt)
{
    return g_compute_hmac_for_string(G_CHECKSUM_SHA256, (const guchar *)key, strlen(key), salt, -1);
}
