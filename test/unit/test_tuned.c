/* The built-in tuning, and the way from an entry to the library's kernel. */
#include "base/text.h"
#include "check.h"
#include "run/tuning/lookup.h"

static const gs_device_id h100 = {"NVIDIA", "sm_90", "NVIDIA H100 80GB HBM3", false};
static const gs_tuning_key small = {"variant=tiled type=f16 n=512 cache=warm"};

static gs_found tile_on(gs_device_id identity, const char *path, const char *file)
{
    gs_tuned tuned = {.identity = identity};
    char text[256];
    gs_text_copy(text, sizeof text, file ? file : "");
    assert_ok(gs_tuned_load(&tuned, path, file ? text : NULL, strlen(text)));
    gs_found found = gs_tuned_find(&tuned, GS_TUNE_WMMA, &small);
    gs_tuned_free(&tuned);
    return found;
}

TEST(built_in_entries_hold_for_what_they_name_and_come_last)
{
    assert_int_equal(tile_on(h100, NULL, NULL).source, GS_BY_BUILT_IN);
    assert_string_equal(tile_on(h100, NULL, NULL).setting.text, "64x64x64x4");
    assert_int_equal(tile_on(h100, GS_NO_TUNING, NULL).source, GS_BY_DEFAULT);
    assert_int_equal(
        tile_on((gs_device_id){"NVIDIA", "sm_90", "NVIDIA H200", false}, NULL, NULL).source,
        GS_BY_DEFAULT);
    assert_string_equal(
        tile_on((gs_device_id){"NVIDIA", "sm_89", "NVIDIA L40S", false}, NULL, NULL).setting.text,
        "128x128x32x4");
    gs_found own = tile_on(
        h100, "t.csv", "vendor,architecture,device,what,case,setting\nNVIDIA,*,*,wmma,*,default\n");
    assert_int_equal(own.source, GS_BY_VENDOR);
    assert_string_equal(own.setting.text, "");
}

static gs_status offer(gs_device *device, const gs_gemm_shape *shape,
                       gs_setting names[GS_MAX_KERNELS], int *count)
{
    (void)device;
    (void)shape;
    names[0] = (gs_setting){
        "id=66 tile=20 stages=35 splits=1 reduction=0 swizzle=0 custom=1 inner=0 cluster=3"};
    names[1] = (gs_setting){
        "id=21 tile=15 stages=12 splits=1 reduction=0 swizzle=0 custom=0 inner=0 cluster=0"};
    *count = 2;
    return GS_OK;
}

TEST(a_kernel_is_taken_only_from_the_same_library_and_if_it_is_offered)
{
    static const struct {
        const char *library;
        gs_type type;
        int kernel;
    } table[] = {
        {"cublas=13.1.0", GS_TF32, 2}, {"cublas=13.2.0", GS_TF32, 0}, {"cublas=13.1.0", GS_F32, 0}};
    gs_tuned tuned = {.identity = h100};
    assert_ok(gs_tuned_load(&tuned, NULL, NULL, 0));
    for (int i = 0; i < GS_COUNT(table); i++) {
        gs_device device = {.ops = &(gs_device_ops){.gemm_kernels = offer}};
        gs_text_copy(device.library, sizeof device.library, table[i].library);
        gs_gemm_shape shape = {.product = {.type = table[i].type, .out_type = GS_F32},
                               .matrices = {1024, 1024, 1024, 1, .op = {'N', 'N'}}};
        gs_source source;
        assert_ok(gs_tuned_gemm(&tuned, &device, &shape, &source));
        assert_int_equal(shape.kernel, table[i].kernel);
        assert_int_equal(source, table[i].kernel ? GS_BY_BUILT_IN : GS_BY_DEFAULT);
    }
    gs_tuned_free(&tuned);
}

RUN_TESTS(NULL, NULL)
