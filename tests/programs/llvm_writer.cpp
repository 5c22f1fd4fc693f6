/*
 * llvm_writer indexed|text|sample INPUT OUTPUT [LLVM OPTION...]
 *
 * Stands in for llvm-profdata 23, which conda-forge lacks, by calling the readers and writers of
 * its libLLVM. That comes without headers, so what is needed is declared here, and objects of
 * unknown size get ample room. Counters must be the front end's, and samples must be text.
 */
#include <cstdlib>
#include <cstring>
#include <functional>
#include <memory>
#include <system_error>

namespace llvm
{
struct Room {
	alignas(16) char bytes[1 << 16] = {};
};
struct StringRef {
	const char *text;
	size_t length;
};
/* A destructor makes a value be returned in memory, as LLVM's are. */
struct InMemory {
	~InMemory() {};
};
struct Error : InMemory {
	void *failure;
};
template <class T> struct Expected : InMemory {
	T *value;
	bool failed : 1;
};
template <class T> struct ErrorOr : InMemory {
	T *value;
	void *rest_of_error_code;
	bool failed : 1;
};
template <class> struct function_ref {
	void (*call)(void *, Error);
	void *context;
};
struct MemoryBuffer {
};
struct LLVMContext;
struct NamedInstrProfRecord;
struct raw_fd_ostream : Room {
	raw_fd_ostream(StringRef path, std::error_code &error);
	void close();
};
namespace vfs
{
struct FileSystem;
Expected<FileSystem> getRealFileSystem();
} // namespace vfs
namespace object
{
struct BuildIDFetcher;
}
namespace memprof
{
enum IndexedVersion : unsigned long { Version3 = 3 };
}
struct InstrProfCorrelator {
	enum ProfCorrelatorKind { NONE };
};
struct InstrProfReader {
	virtual ~InstrProfReader();
	virtual Error readHeader();
	virtual Error readNextRecord(NamedInstrProfRecord &record);
	static Expected<InstrProfReader> create(std::unique_ptr<MemoryBuffer> buffer,
						const InstrProfCorrelator *,
						const object::BuildIDFetcher *,
						InstrProfCorrelator::ProfCorrelatorKind,
						std::function<void(Error)> warn);
};
struct InstrProfWriter : Room {
	InstrProfWriter(bool, size_t, size_t, bool, memprof::IndexedVersion, bool, bool, unsigned);
	void addRecord(NamedInstrProfRecord &&record, size_t weight, function_ref<void(Error)>);
	Error write(raw_fd_ostream &out);
	Error writeText(raw_fd_ostream &out);
};
namespace sampleprof
{
enum FSDiscriminatorPass { Base };
enum SampleProfileFormat { SPF_Ext_Binary = 4 };
struct SampleProfileMap {
};
struct SampleProfileReader {
	void *vtable;
	SampleProfileMap profiles;
	static ErrorOr<struct SampleProfileReaderText>
	create(StringRef path, LLVMContext &, vfs::FileSystem &, FSDiscriminatorPass, StringRef);
};
struct SampleProfileReaderText : SampleProfileReader {
	std::error_code readImpl();
};
struct SampleProfileWriter {
	virtual ~SampleProfileWriter();
	static ErrorOr<struct SampleProfileWriterExtBinaryBase> create(StringRef path,
								       SampleProfileFormat);
};
struct SampleProfileWriterExtBinaryBase : SampleProfileWriter {
	std::error_code write(const SampleProfileMap &profiles);
};
} // namespace sampleprof
} // namespace llvm

using namespace llvm;

extern "C" {
void LLVMParseCommandLineOptions(int count, char **words, const char *overview);
LLVMContext *LLVMContextCreate();
int LLVMCreateMemoryBufferWithContentsOfFile(const char *path, MemoryBuffer **buffer, char **error);
}

static StringRef text(const char *string)
{
	return {string, strlen(string)};
}

static bool write_counters(const char *input, const char *output, bool as_text)
{
	MemoryBuffer *buffer;
	char *message;
	if (LLVMCreateMemoryBufferWithContentsOfFile(input, &buffer, &message))
		return false;
	auto reader = InstrProfReader::create(std::unique_ptr<MemoryBuffer>(buffer), nullptr,
					      nullptr, InstrProfCorrelator::NONE, nullptr);
	if (reader.failed)
		return false;
	InstrProfWriter writer(false, 0, 0, false, memprof::Version3, false, false, 0);
	/* The end of the file is an error too. All zeros are an empty record. */
	for (;;) {
		auto &record = *reinterpret_cast<NamedInstrProfRecord *>(new Room);
		if (reader.value->readNextRecord(record).failure)
			break;
		writer.addRecord(std::move(record), 1, {[](void *, Error) { abort(); }, nullptr});
	}
	std::error_code error;
	raw_fd_ostream out(text(output), error);
	if (error || (as_text ? writer.writeText(out) : writer.write(out)).failure)
		return false;
	out.close();
	return true;
}

static bool write_samples(const char *input, const char *output)
{
	using namespace sampleprof;
	auto reader = SampleProfileReader::create(text(input), *LLVMContextCreate(),
						  *vfs::getRealFileSystem().value, Base, text(""));
	auto writer = SampleProfileWriter::create(text(output), SPF_Ext_Binary);
	if (reader.failed || writer.failed || reader.value->readImpl() ||
	    writer.value->write(reader.value->profiles))
		return false;
	delete static_cast<SampleProfileWriter *>(writer.value);
	return true;
}

int main(int count, char **words)
{
	if (count < 4)
		return 2;
	LLVMParseCommandLineOptions(count - 3, words + 3, "");
	if (strcmp(words[1], "sample") == 0)
		return !write_samples(words[2], words[3]);
	return !write_counters(words[2], words[3], strcmp(words[1], "text") == 0);
}
