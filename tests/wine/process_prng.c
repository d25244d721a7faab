/* Rust's standard library, and so tantivy, gets its random bytes from ProcessPrng in bcryptprimitives.dll.
 * Wine 8 has no such DLL. This stands in for it, with the older call that Wine does have. */

#include <windows.h>
#include <ntsecapi.h>

__declspec(dllexport) BOOL WINAPI ProcessPrng(PBYTE buffer, SIZE_T size)
{
    return RtlGenRandom(buffer, (ULONG)size);
}
