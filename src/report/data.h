/* What the page shows, as JSON that is safe within a <script>. page/data.js reads it. */
#pragma once

#include "report/report.h"

MUST_CHECK struct error *put_page_data(struct writer *out, struct report *report);
