from support.pages import follow_script


def test_the_page_on_pytorch_is_true(root, tmp_path):
    follow_script(root / "docs/pytorch.md", tmp_path)
