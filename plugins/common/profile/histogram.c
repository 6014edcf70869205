#include "common/profile/histogram.h"

#include <stdlib.h>

bool histograms_add(struct histograms *histograms, uint64_t owner, uint64_t value)
{
    histograms->bins.entry_size = sizeof(struct bin);

    struct bin *bin = pair_map_get(&histograms->bins, owner, value);
    if (bin)
        bin->count++;
    return bin;
}

static int by_owner_and_value(const void *left, const void *right)
{
    const struct bin *a = *(const struct bin *const *)left, *b = *(const struct bin *const *)right;

    return a->key.a != b->key.a ? compare_numbers(a->key.a, b->key.a)
                                : compare_numbers(a->key.b, b->key.b);
}

bool histograms_sort(struct histograms *histograms,
                     bool (*is_wanted)(const void *context, uint64_t owner), const void *context)
{
    free(histograms->sorted);
    histograms->sorted_count = 0;
    if (!(histograms->sorted = calloc(histograms->bins.count + 1, sizeof(*histograms->sorted))))
        return false;
    for (size_t i = 0; i < histograms->bins.count; i++) {
        const struct bin *bin = pair_map_at(&histograms->bins, i);

        if (!is_wanted || is_wanted(context, bin->key.a))
            histograms->sorted[histograms->sorted_count++] = bin;
    }
    qsort(histograms->sorted, histograms->sorted_count, sizeof(*histograms->sorted),
          by_owner_and_value);
    return true;
}

struct histogram histograms_read(const struct histograms *histograms, uint64_t owner)
{
    size_t low = 0, high = histograms->sorted_count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if (histograms->sorted[middle]->key.a < owner)
            low = middle + 1;
        else
            high = middle;
    }

    struct histogram histogram = {.bins = histograms->sorted + low};
    while (low + histogram.bin_count < histograms->sorted_count &&
           histogram.bins[histogram.bin_count]->key.a == owner)
        histogram.count += histogram.bins[histogram.bin_count++]->count;
    return histogram;
}

void histograms_free(struct histograms *histograms)
{
    pair_map_free(&histograms->bins);
    free(histograms->sorted);
    *histograms = (struct histograms){0};
}

uint64_t histogram_percentile(const struct histogram *histogram, unsigned percent)
{
    uint64_t rank = (histogram->count * percent + 99) / 100;
    const struct bin *const *bin = histogram->bins;

    for (; rank > (*bin)->count; bin++)
        rank -= (*bin)->count;
    return bin_value(*bin);
}

const struct bin *histogram_commonest(const struct histogram *histogram)
{
    const struct bin *commonest = histogram->bins[0];

    for (size_t i = 1; i < histogram->bin_count; i++)
        if (histogram->bins[i]->count > commonest->count)
            commonest = histogram->bins[i];
    return commonest;
}
