// Stands in for NVRTC: it compiles a kernel's source, unchanged, into a shared library for driver.cc.
// build.mjs defines COMPILE, the command for that, and puts language.h beside this library, which is $EMULATOR.
#include <dlfcn.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <map>
#include <string>

#include "threads.h"

namespace {

constexpr int ARCHITECTURES[] = {60, 70, 75, 80, 90};
constexpr int INVALID_OPTION = 5, COMPILATION_FAILED = 6;

struct Program {
  std::string name, log, code;
  std::map<std::string, std::string> files;
};

std::string read(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

std::string ownPath() {
  Dl_info library;
  dladdr(ARCHITECTURES, &library);
  return library.dli_fname;
}

}  // namespace

extern "C" {

// An idle card gets no code, which must not be found in the cache by one that runs it.
int nvrtcVersion(int* major, int* minor) { return *major = 12, *minor = getenv("EMULATED_IDLE") ? 1 : 0, 0; }
int nvrtcGetNumSupportedArchs(int* count) { return *count = std::size(ARCHITECTURES), 0; }
int nvrtcGetSupportedArchs(int* architectures) { return memcpy(architectures, ARCHITECTURES, sizeof ARCHITECTURES), 0; }

int nvrtcCreateProgram(Program** made, const char* text, const char* name, int count, const char** headers, const char** names) {
  const std::string source = text;
  const size_t start = source.find("\nKERNEL ") + strlen("\nKERNEL ");
  *made = new Program{name, "", "", {{name, source + "\nEXPORT(" + source.substr(start, source.find('(', start) - start) + ")\n"}}};
  for (int at = 0; at < count; at++) (*made)->files[names[at]] = headers[at];
  return 0;
}

int nvrtcCompileProgram(Program* program, int count, const char** options) {
  int status = 0, architecture = 0;
  std::string library, macros;
  for (int at = 0; at < count; at++) {
    if (strncmp(options[at], "-D", 2) == 0) macros += std::string(" ") + options[at];
    else if (!sscanf(options[at], "--gpu-architecture=sm_%d", &architecture) && strcmp(options[at], "--std=c++17")) return INVALID_OPTION;
  }
  if (!std::count(ARCHITECTURES, std::end(ARCHITECTURES), architecture)) return INVALID_OPTION;
  if (!getenv("EMULATED_IDLE")) {
    std::string folder = std::filesystem::temp_directory_path() / "kernel-XXXXXX";
    mkdtemp(folder.data());
    for (const auto& [name, text] : program->files) std::ofstream(folder + "/" + name) << text;
    setenv("EMULATOR", ownPath().c_str(), 1);
    setenv("FOLDER", folder.c_str(), 1);
    status = system(("cd \"$FOLDER\" && " COMPILE + macros + " -x c++ " + program->name + " -x none \"$EMULATOR\" -o code 2>log").c_str());
    program->log = read(folder + "/log");
    library = read(folder + "/code");
    std::filesystem::remove_all(folder);
  }
  const Image image = {architecture, int(library.size())};
  program->code = std::string(reinterpret_cast<const char*>(&image), sizeof image) + library;
  return status == 0 ? 0 : COMPILATION_FAILED;
}

int nvrtcGetProgramLogSize(Program* program, size_t* bytes) { return *bytes = program->log.size() + 1, 0; }
int nvrtcGetProgramLog(Program* program, char* log) { return strcpy(log, program->log.c_str()), 0; }
int nvrtcGetCUBINSize(Program* program, size_t* bytes) { return *bytes = program->code.size(), 0; }
int nvrtcGetCUBIN(Program* program, char* code) { return program->code.copy(code, program->code.size()), 0; }
int nvrtcDestroyProgram(Program** program) { return delete *program, 0; }
}
