fn main() {
    cubuild::Build::new().file("norm.cu").link_lazily("cuda").link_lazily("cublas").static_lib("norm");
}
