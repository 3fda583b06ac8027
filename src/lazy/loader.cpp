// What the stubs call the first time. The CUBUILD_ macros are defined before this.
// It takes no lock: a library's constructor may call a stub while another thread is in dlopen.

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

namespace cubuild {

enum Returns { returns_other, returns_status, returns_text, returns_text_in_parameter, returns_version, returns_text_in_buffer };

// One for each stub.
struct Function {
    void *target;
    unsigned char returns;
    char name[];
};

// Either a handle, or why there is none.
struct Library {
    void *handle;
    const char *why;
};

static Library *loaded;

// Threads may race to load it. The first to finish decides, for as long as the program runs.
static const Library *library() {
    static Library out_of_memory = {nullptr, CUBUILD_SONAME ": out of memory"};
    Library *known = __atomic_load_n(&loaded, __ATOMIC_ACQUIRE);
    if (known) return known;
    void *handle = dlopen(CUBUILD_SONAME, RTLD_LAZY | RTLD_LOCAL);
    const char *why = handle ? "" : dlerror();
    if (!why) why = CUBUILD_SONAME " cannot be loaded";
    void *memory = malloc(sizeof(Library) + strlen(why) + 1);
    Library *mine = memory ? static_cast<Library *>(memory) : &out_of_memory;
    if (memory) *mine = {handle, strcpy(reinterpret_cast<char *>(mine + 1), why)};
    if (__atomic_compare_exchange_n(&loaded, &known, mine, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE)) return mine;
    free(memory);
    return known;
}

static const char *why() {
    return library()->handle ? "the installed " CUBUILD_SONAME " lacks this function" : library()->why;
}

// The upper half is zero, for cuFile's struct of two codes.
static unsigned long status() { return static_cast<unsigned>(library()->handle ? CUBUILD_LACKING : CUBUILD_ABSENT); }
static unsigned long zero() { return 0; }

static int why_in_parameter(int, const char **text) {
    if (text) *text = why();
    return 0;
}

static void why_in_buffer(char *text, size_t size) { snprintf(text, size, "%s", why()); }

static void *resolve(Function *function) __asm__("cubuild_resolve") __attribute__((used));
static void *resolve(Function *function) {
    void *handle = library()->handle;
    void *target = handle ? dlsym(handle, function->name) : nullptr;
    if (!target) {
        // The program's next dlerror is not to report this.
        dlerror();
        switch (function->returns) {
        case returns_status: target = reinterpret_cast<void *>(status); break;
        case returns_text: target = reinterpret_cast<void *>(why); break;
        case returns_text_in_parameter: target = reinterpret_cast<void *>(why_in_parameter); break;
        case returns_version: target = reinterpret_cast<void *>(zero); break;
        case returns_text_in_buffer: target = reinterpret_cast<void *>(why_in_buffer); break;
        default:
            // Any value would pass for a result.
            fprintf(stderr, "error: `%s` cannot be called, and has no error code to say so: %s\n", function->name, why());
            abort();
        }
    }
    __atomic_store_n(&function->target, target, __ATOMIC_RELEASE);
    return target;
}

} // namespace cubuild

extern "C" __attribute__((weak, visibility("hidden"))) const char *CUBUILD_LOAD() {
    return cubuild::library()->handle ? nullptr : cubuild::library()->why;
}
