/* A view as a picture: a column for each core under bands for the hardware, and a row for each
 * rank, so that ranks that share CPUs show as plainly as those that do not. */
#include "client/map_view.h"

#include <string.h>

enum {
    MARGIN = 16,
    LINE = 20,
    CELL = 16,  /* a core's square */
    PITCH = 18, /* from one core to the next */
    GAP = 6,    /* more between packages, NUMA nodes and L3 caches */
    GLYPH = 8,  /* at least the width of a character */
};

#define FREE_COLOR "#e3e6ea"
#define BAND_COLOR "#cfd8e3"

/* By program; they stay apart for colour-blind readers. */
static const char *const colors[] = {"#0072b2", "#e69f00", "#009e73",
                                     "#cc79a7", "#56b4e9", "#d55e00"};

static const struct {
    enum policy_word kind;
    const char *label;
} bands[] = {{POLICY_PACKAGE, "package"}, {POLICY_NUMA, "NUMA"}, {POLICY_L3CACHE, "L3"}};

constexpr size_t BANDS = G_N_ELEMENTS(bands);

struct canvas {
    GString *body;
    const struct machine *machine;
    GPtrArray *cores;
    GPtrArray *parts[BANDS];
    int *x;   /* each core's left edge, and then where the notes start */
    int y;    /* the top of the line at hand */
    int wide; /* the rightmost point drawn */
};

static void draw_text(struct canvas *canvas, int x, const char *style, const char *text)
{
    g_autofree char *escaped = g_markup_escape_text(text, -1);

    g_string_append_printf(canvas->body, "<text x=\"%d\" y=\"%d\"%s>%s</text>\n", x, canvas->y + 12,
                           style, escaped);
    canvas->wide = MAX(canvas->wide, x + GLYPH * (int)g_utf8_strlen(text, -1));
}

static void draw_line(struct canvas *canvas, int x, const char *style, const char *text)
{
    draw_text(canvas, x, style, text);
    canvas->y += LINE;
}

static void draw_box(struct canvas *canvas, int x, int top, int width, int height, const char *fill)
{
    g_string_append_printf(canvas->body,
                           "<rect x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\" fill=\"%s\"/>\n", x,
                           canvas->y + top, width, height, fill);
    canvas->wide = MAX(canvas->wide, x + width);
}

/* The index of the part that has a core, or the number of parts. */
static guint owner(const struct canvas *canvas, size_t band, guint core)
{
    guint part = 0;

    while (part < canvas->parts[band]->len &&
           !hwloc_bitmap_intersects(canvas->parts[band]->pdata[part], canvas->cores->pdata[core]))
        part++;
    return part;
}

static void lay_out_cores(struct canvas *canvas, int x)
{
    for (guint core = 0; core < canvas->cores->len; core++, x += PITCH) {
        bool parted = false;

        for (size_t band = 0; core && band < BANDS; band++)
            parted |= owner(canvas, band, core) != owner(canvas, band, core - 1);
        x += parted ? GAP : 0;
        canvas->x[core] = x;
    }
    canvas->x[canvas->cores->len] = x + GAP;
}

static void draw_band(struct canvas *canvas, size_t band)
{
    draw_text(canvas, MARGIN, " fill=\"#555\"", bands[band].label);
    for (guint first = 0, end = 1; first < canvas->cores->len; first = end++) {
        guint part = owner(canvas, band, first);
        g_autofree char *number = g_strdup_printf("%u", part);

        while (end < canvas->cores->len && owner(canvas, band, end) == part)
            end++;
        draw_box(canvas, canvas->x[first], 0, canvas->x[end - 1] + CELL - canvas->x[first], CELL,
                 BAND_COLOR);
        draw_text(canvas, canvas->x[first] + 3, "", number);
    }
    canvas->y += LINE;
}

/* A stripe for each hardware thread. One that is not usable stays blank. */
static void draw_core(struct canvas *canvas, guint core, const struct view_row *row)
{
    hwloc_const_bitmap_t cpus = canvas->cores->pdata[core];
    int threads = hwloc_bitmap_weight(cpus);
    int nth = 0;

    for (int cpu = -1; (cpu = hwloc_bitmap_next(cpus, cpu)) >= 0; nth++) {
        int top = nth * (CELL + 1) / threads;
        int height = MAX((nth + 1) * (CELL + 1) / threads - top - 1, 1);

        if (row->cpus && hwloc_bitmap_isset(row->cpus, cpu))
            draw_box(canvas, canvas->x[core], top, CELL, height,
                     colors[row->app % G_N_ELEMENTS(colors)]);
        else if (hwloc_bitmap_isset(canvas->machine->usable, cpu))
            draw_box(canvas, canvas->x[core], top, CELL, height, FREE_COLOR);
    }
}

static void draw_group(struct canvas *canvas, const struct view_group *group)
{
    canvas->y += LINE / 2;
    draw_line(canvas, MARGIN, " font-weight=\"bold\"", group->title);
    for (size_t band = 0; band < BANDS; band++)
        if (canvas->parts[band]->len > (band ? 1 : 0))
            draw_band(canvas, band);
    for (guint i = 0; i < group->rows->len; i++) {
        const struct view_row *row = &g_array_index(group->rows, struct view_row, i);
        g_autofree char *label = g_strconcat("rank ", row->ranks, nullptr);
        g_autofree char *note = g_strconcat(row->list ? "CPUs " : "not bound", row->list,
                                            row->device ? " near " : nullptr, row->device, nullptr);

        draw_text(canvas, MARGIN, "", label);
        for (guint core = 0; core < canvas->cores->len; core++)
            draw_core(canvas, core, row);
        draw_line(canvas, canvas->x[canvas->cores->len], " fill=\"#555\"", note);
    }
}

static int label_width(const struct view *view)
{
    size_t longest = strlen("package");

    for (guint i = 0; i < view->groups->len; i++) {
        const GArray *rows = g_array_index(view->groups, struct view_group, i).rows;

        for (guint row = 0; row < rows->len; row++)
            longest = MAX(longest, strlen("rank ") +
                                       strlen(g_array_index(rows, struct view_row, row).ranks));
    }
    return GLYPH * (int)longest + GAP;
}

static void draw_view(struct canvas *canvas, const struct view *view)
{
    lay_out_cores(canvas, MARGIN + label_width(view));
    draw_line(canvas, MARGIN, " font-weight=\"bold\"", view->title);
    draw_line(canvas, MARGIN, " fill=\"#555\"", view->hardware);
    for (guint i = 0; i < view->programs->len; i++) {
        draw_box(canvas, MARGIN, 0, CELL, CELL, colors[i % G_N_ELEMENTS(colors)]);
        draw_line(canvas, MARGIN + PITCH + GAP, "", view->programs->pdata[i]);
    }
    for (guint i = 0; i < view->groups->len; i++)
        draw_group(canvas, &g_array_index(view->groups, struct view_group, i));
}

void view_write_svg(GString *out, const struct view *view)
{
    hwloc_const_bitmap_t all = hwloc_topology_get_topology_cpuset(view->machine->topology);
    g_autoptr(GString) body = g_string_new(nullptr);
    g_autoptr(GPtrArray) cores = machine_parts(view->machine, POLICY_CORE, all);
    g_autofree int *x = g_new(int, cores->len + 1);
    struct canvas canvas = {
        .body = body, .machine = view->machine, .cores = cores, .x = x, .y = MARGIN};

    for (size_t band = 0; band < BANDS; band++)
        canvas.parts[band] = machine_parts(view->machine, bands[band].kind, all);
    draw_view(&canvas, view);
    for (size_t band = 0; band < BANDS; band++)
        g_ptr_array_unref(canvas.parts[band]);

    int width = canvas.wide + MARGIN;
    int height = canvas.y + MARGIN;

    g_string_append_printf(out,
                           "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" "
                           "viewBox=\"0 0 %d %d\" font-family=\"monospace\" font-size=\"12\">\n"
                           "<rect width=\"100%%\" height=\"100%%\" fill=\"white\"/>\n%s</svg>\n",
                           width, height, width, height, body->str);
}
