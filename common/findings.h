/* Prints what wireup doctor finds. Each check ends in one finding. */
#ifndef WIREUP_FINDINGS_H
#define WIREUP_FINDINGS_H

#include <glib.h>

[[gnu::format(printf, 1, 2)]]
void finding_pass(const char *format, ...);
[[gnu::format(printf, 1, 2)]]
void finding_note(const char *format, ...);
[[gnu::format(printf, 2, 3)]]
void finding_fault(const char *remedy, const char *format, ...);

/* From now on a finding is a line of four fields between tabs: `node`, the verdict, the text and
 * the remedy. */
void findings_speak_for(const char *node);

/* Prints one from those last three. It may modify the text. */
void finding_report(const char *verdict, char *text, const char *remedy);

unsigned findings_count_faults(void);

#endif
