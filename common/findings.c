#include "common/findings.h"

#include <stdio.h>
#include <string.h>

#define FAULT "FAIL"

static const char *own_node;
static unsigned faults;

void finding_report(const char *verdict, char *text, const char *remedy)
{
    g_strdelimit(text, "\t\r\n", ' ');
    faults += strcmp(verdict, FAULT) == 0;
    if (own_node)
        printf("%s\t%s\t%s\t%s\n", own_node, verdict, text, remedy);
    else
        printf("%-4s  %s%s%s\n", verdict, text, *remedy ? "\n      To mend it: " : "", remedy);
    fflush(stdout);
}

[[gnu::format(printf, 3, 0)]]
static void report_formatted(const char *verdict, const char *remedy, const char *format,
                             va_list args)
{
    g_autofree char *text = g_strdup_vprintf(format, args);

    finding_report(verdict, text, remedy);
}

void finding_pass(const char *format, ...)
{
    va_list args;

    va_start(args, format);
    report_formatted("ok", "", format, args);
    va_end(args);
}

void finding_note(const char *format, ...)
{
    va_list args;

    va_start(args, format);
    report_formatted("note", "", format, args);
    va_end(args);
}

void finding_fault(const char *remedy, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    report_formatted(FAULT, remedy, format, args);
    va_end(args);
}

void findings_speak_for(const char *node)
{
    own_node = node;
}

unsigned findings_count_faults(void)
{
    return faults;
}
