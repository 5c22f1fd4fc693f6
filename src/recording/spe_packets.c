#include "recording/spe_packets.h"

enum header {
	PADDING = 0x00,
	END = 0x01,
	FIRST_EXTENDED = 0x20, /* another header follows, whose index these widen */
	FIRST_WITH_PAYLOAD = 0x40,
	EVENTS = 0x42, /* with any size */
	BRANCH_OPERATION = 0x4a,
	CONTEXT_EL1 = 0x64,
	CONTEXT_EL2 = 0x65,
	TIMESTAMP = 0x71,
	INSTRUCTION_ADDRESS = 0xb0,
	TARGET_ADDRESS = 0xb1,
	SIZE_BITS = 0x30,
	UNKNOWN = 0xff,
};

enum event { RETIRED = 1 << 1, NOT_TAKEN = 1 << 6, MISPREDICTED = 1 << 7 };

struct packet {
	uint8_t header;
	uint64_t payload;
};

/* Every header gives the size of its payload, so that unknown packets can be passed over. */
static struct packet read_packet(struct cursor *in)
{
	uint8_t first = cursor_u8(in);
	bool is_extended = first >= FIRST_EXTENDED && first < FIRST_WITH_PAYLOAD;
	struct packet packet = {is_extended ? cursor_u8(in) : first, 0};
	if (packet.header >= FIRST_WITH_PAYLOAD)
		packet.payload = cursor_number(in, (size_t)1 << ((packet.header & SIZE_BITS) >> 4));
	/* The addresses that we know have indices below 8, which may be spelt the long way. */
	bool is_long_address = first == FIRST_EXTENDED && packet.header >= INSTRUCTION_ADDRESS;
	if (is_extended && !is_long_address)
		packet.header = UNKNOWN;
	return packet;
}

/* The top byte holds the exception level and the security state in place of address bits. */
static uint64_t address_in(uint64_t payload)
{
	const uint64_t top_byte = 0xffULL << 56, upper_half = 1ULL << 55;
	return payload & upper_half ? payload | top_byte : payload & ~top_byte;
}

static void note_packet(struct spe_record *record, struct packet packet)
{
	switch (packet.header) {
	case INSTRUCTION_ADDRESS:
		record->pc = address_in(packet.payload);
		break;
	case TARGET_ADDRESS:
		record->target = address_in(packet.payload);
		break;
	case TIMESTAMP:
		record->timestamp = packet.payload;
		break;
	case CONTEXT_EL1:
	case CONTEXT_EL2:
		/* The register that the kernel does not use reads as 0. */
		record->context = packet.payload ? (uint32_t)packet.payload : record->context;
		break;
	case BRANCH_OPERATION:
		record->is_branch = true;
		break;
	default:
		if ((packet.header & ~SIZE_BITS) != EVENTS)
			break;
		record->is_cancelled = !(packet.payload & RETIRED);
		record->is_not_taken = packet.payload & NOT_TAKEN;
		record->is_mispredicted = packet.payload & MISPREDICTED;
	}
}

enum spe_outcome spe_read_record(struct cursor *in, struct spe_record *record)
{
	while (in->at < in->end && *in->at == PADDING)
		in->at++;
	*record = (struct spe_record){0};
	for (struct cursor rest = *in;;) {
		const uint8_t *start = rest.at;
		struct packet packet = read_packet(&rest);
		/* A record has one instruction, so a second shows that it lost its end. */
		bool starts_anew =
			packet.header == INSTRUCTION_ADDRESS && record->pc && !rest.failed;
		if (starts_anew || start - in->at >= SPE_MAX_RECORD_SIZE) {
			in->at = start;
			return SPE_DAMAGE;
		}
		if (rest.failed)
			return SPE_NEED_MORE;
		note_packet(record, packet);
		if (packet.header == END || packet.header == TIMESTAMP) {
			*in = rest;
			return record->pc ? SPE_RECORD : SPE_DAMAGE;
		}
	}
}
