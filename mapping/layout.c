#include "mapping/layout.h"

/* A group's part in one block, and how many ranks the group had before it. */
struct share {
    uint32_t block;
    uint32_t before;
};

struct group {
    GArray *shares;
    uint32_t size; /* without the open run */
};

struct layout {
    GArray *blocks;
    GArray *groups;
    uint32_t closed; /* ranks that are in blocks */
    /* The last run stays out of the blocks, since the next append may lengthen it. */
    uint32_t open_group;
    uint32_t open_count;
};

static struct group *group_at(const struct layout *layout, uint32_t index)
{
    return &g_array_index(layout->groups, struct group, index);
}

static struct layout_block *block_at(const GArray *blocks, uint32_t index)
{
    return &g_array_index(blocks, struct layout_block, index);
}

/* Returns the last element whose uint32_t at `offset` is at most `key`; there must be one. */
static const void *last_at_most(GArray *array, size_t offset, uint32_t key)
{
    size_t size = g_array_get_element_size(array);
    size_t low = 0;
    size_t high = array->len;

    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;

        if (G_STRUCT_MEMBER(uint32_t, array->data + middle * size, offset) <= key)
            low = middle;
        else
            high = middle;
    }
    return array->data + low * size;
}

static void clear_group(void *group)
{
    g_array_unref(((struct group *)group)->shares);
}

struct layout *layout_create(void)
{
    struct layout *layout = g_new0(struct layout, 1);

    layout->blocks = g_array_new(FALSE, FALSE, sizeof(struct layout_block));
    layout->groups = g_array_new(FALSE, FALSE, sizeof(struct group));
    g_array_set_clear_func(layout->groups, clear_group);
    return layout;
}

void layout_destroy(struct layout *layout)
{
    if (!layout)
        return;
    g_array_unref(layout->blocks);
    g_array_unref(layout->groups);
    g_free(layout);
}

void layout_add_group(struct layout *layout)
{
    struct group group = {g_array_new(FALSE, FALSE, sizeof(struct share)), 0};

    g_array_append_val(layout->groups, group);
}

/* Takes a run into the last block, if it is the next of that block's only round. */
static bool widen_last(GArray *blocks, const struct layout_block *run)
{
    struct layout_block *last = blocks->len ? block_at(blocks, blocks->len - 1) : nullptr;

    if (!last || last->rounds != 1 || last->each != run->each ||
        last->group + last->width != run->group)
        return false;
    last->width++;
    return true;
}

/* Takes the last block into the one before, if it is another round of that. */
static bool fold_last(GArray *blocks)
{
    if (blocks->len < 2)
        return false;
    struct layout_block *last = block_at(blocks, blocks->len - 1);
    struct layout_block *before = last - 1;

    if (last->group != before->group || last->width != before->width || last->each != before->each)
        return false;
    before->rounds += last->rounds;
    g_array_set_size(blocks, blocks->len - 1);
    return true;
}

/* Credits the groups of `part`, which has just joined the last block. */
static void add_shares(struct layout *layout, const struct layout_block *part)
{
    for (uint32_t i = 0; i < part->width; i++) {
        struct group *group = group_at(layout, part->group + i);
        struct share share = {layout->blocks->len - 1, group->size};

        g_array_append_val(group->shares, share);
        group->size += part->each * part->rounds;
    }
    layout->closed += part->width * part->each * part->rounds;
}

static struct layout_block open_run(const struct layout *layout)
{
    return (struct layout_block){layout->closed, layout->open_group, 1, layout->open_count, 1};
}

static void close_run(struct layout *layout)
{
    struct layout_block run = open_run(layout);

    if (!widen_last(layout->blocks, &run)) {
        if (fold_last(layout->blocks)) {
            const struct layout_block *last = block_at(layout->blocks, layout->blocks->len - 1);

            for (uint32_t i = 0; i < last->width; i++) {
                GArray *shares = group_at(layout, last->group + i)->shares;

                g_array_set_size(shares, shares->len - 1);
            }
        }
        g_array_append_val(layout->blocks, run);
    }
    add_shares(layout, &run);
    layout->open_count = 0;
}

void layout_append(struct layout *layout, uint32_t group, uint32_t count)
{
    if (count == 0)
        return;
    if (layout->open_count && group != layout->open_group)
        close_run(layout);
    layout->open_group = group;
    layout->open_count += count;
}

uint32_t layout_size(const struct layout *layout)
{
    return layout->closed + layout->open_count;
}

uint32_t layout_group_size(const struct layout *layout, uint32_t group)
{
    return group_at(layout, group)->size + (group == layout->open_group ? layout->open_count : 0);
}

static const struct layout_block *block_of(const struct layout *layout, uint32_t rank)
{
    return last_at_most(layout->blocks, offsetof(struct layout_block, first), rank);
}

static uint32_t group_in(const struct layout_block *block, uint32_t rank)
{
    return block->group + (rank - block->first) / block->each % block->width;
}

uint32_t layout_group_of(const struct layout *layout, uint32_t rank)
{
    return rank >= layout->closed ? layout->open_group : group_in(block_of(layout, rank), rank);
}

uint32_t layout_place_of(const struct layout *layout, uint32_t rank)
{
    if (rank >= layout->closed)
        return group_at(layout, layout->open_group)->size + rank - layout->closed;
    const struct layout_block *block = block_of(layout, rank);
    const struct share *share =
        last_at_most(group_at(layout, group_in(block, rank))->shares, offsetof(struct share, block),
                     block - block_at(layout->blocks, 0));
    uint32_t offset = rank - block->first;

    return share->before + offset / (block->each * block->width) * block->each +
           offset % block->each;
}

uint32_t layout_member(const struct layout *layout, uint32_t group, uint32_t place)
{
    const struct group *owner = group_at(layout, group);

    if (place >= owner->size)
        return layout->closed + place - owner->size;
    const struct share *share = last_at_most(owner->shares, offsetof(struct share, before), place);
    const struct layout_block *block = block_at(layout->blocks, share->block);
    uint32_t round = (place - share->before) / block->each;

    return block->first + (round * block->width + group - block->group) * block->each +
           (place - share->before) % block->each;
}

GArray *layout_blocks(const struct layout *layout)
{
    GArray *blocks = g_array_new(FALSE, FALSE, sizeof(struct layout_block));
    struct layout_block run = open_run(layout);

    g_array_append_vals(blocks, layout->blocks->data, layout->blocks->len);
    if (run.each && !widen_last(blocks, &run)) {
        fold_last(blocks);
        g_array_append_val(blocks, run);
    }
    fold_last(blocks);
    return blocks;
}

GVariant *layout_pack(const struct layout *layout)
{
    g_autoptr(GArray) blocks = layout_blocks(layout);
    GVariantBuilder packed;

    g_variant_builder_init(&packed, G_VARIANT_TYPE(LAYOUT_PACKED));
    for (uint32_t i = 0; i < blocks->len; i++) {
        const struct layout_block *block = block_at(blocks, i);

        g_variant_builder_add(&packed, "(uuuu)", block->group, block->width, block->each,
                              block->rounds);
    }
    return g_variant_builder_end(&packed);
}

bool layout_unpack(struct layout *layout, GVariant *packed, uint32_t limit)
{
    size_t count = 0;
    const uint32_t *at = g_variant_get_fixed_array(packed, &count, 4 * sizeof *at);

    for (; count; count--, at += 4) {
        struct layout_block block = {layout->closed, at[0], at[1], at[2], at[3]};
        uint64_t round = (uint64_t)block.width * block.each;

        if (!round || !block.rounds || block.rounds > (limit - layout->closed) / round ||
            (uint64_t)block.group + block.width > layout->groups->len)
            return false;
        g_array_append_val(layout->blocks, block);
        add_shares(layout, &block);
    }
    return true;
}
