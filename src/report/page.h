/* The files of page/ as one text, cut where the data goes. embed.py defines these. */
#pragma once

extern const char page_before_data[], page_after_data[];
