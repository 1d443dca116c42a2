/* libpmix's own packer, for values of any type. */
#include "plugins/pmix/host/host.h"

GBytes *buffer_finish(const pmix_data_buffer_t *buffer)
{
    return g_bytes_new_with_free_func(buffer->base_ptr, buffer->bytes_used, free, buffer->base_ptr);
}

pmix_data_buffer_t buffer_over(const void *bytes, size_t length)
{
    char *start = (char *)bytes;

    return (pmix_data_buffer_t){start, start + length, start, length, length};
}

bool buffer_take(pmix_data_buffer_t *buffer, void *values, size_t count, pmix_data_type_t type)
{
    return !count || (buffer->unpack_ptr < buffer->pack_ptr &&
                      PMIx_Data_unpack(nullptr, buffer, values, &(int32_t){(int32_t)count}, type) ==
                          PMIX_SUCCESS);
}

bool buffer_take_array(pmix_data_buffer_t *buffer, pmix_data_array_t *array, pmix_data_type_t type)
{
    enum {
        LEAST_BYTES_EACH = 3
    };
    size_t count;

    *array = (pmix_data_array_t){type, 0, nullptr};
    if (!buffer_take(buffer, &count, 1, PMIX_SIZE) || count > buffer->bytes_used / LEAST_BYTES_EACH)
        return false;
    if (!count)
        return true;
    PMIX_DATA_ARRAY_CONSTRUCT(array, count, type);
    if (buffer_take(buffer, array->array, count, type))
        return true;
    PMIX_DATA_ARRAY_DESTRUCT(array);
    return false;
}

size_t buffer_measure(char *value, size_t most)
{
    /* The unpacker wants a count first, and this is a count of one. */
    pmix_data_buffer_t buffer = buffer_over(value - 1, most + 1);
    char kept = value[-1];
    pmix_value_t taken = {};

    value[-1] = 2;
    bool whole = buffer_take(&buffer, &taken, 1, PMIX_VALUE);
    value[-1] = kept;
    if (!whole)
        return 0;
    PMIX_VALUE_DESTRUCT(&taken);
    return buffer.unpack_ptr - value;
}
