/* The sizes that wireup's PMI server and client agree on. */
#ifndef WIREUP_PMI_SIZES_H
#define WIREUP_PMI_SIZES_H

enum {
    /* What a client is told, counting the NUL. PMI-2 clients have the last two compiled in, and
     * some PMI-1 clients crash if they are offered more. */
    PMI_NAME_SIZE = 64,
    PMI_KEY_SIZE = 64,
    PMI_VALUE_SIZE = 1024,

    /* What the server accepts, not counting the NUL. */
    PMI_KEY_MAX = 255,
    PMI_VALUE_MAX = 65535,
};

#endif
