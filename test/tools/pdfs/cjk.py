# Writes cjk.pdf with ReportLab. Its fonts are not embedded, and each names a predefined CMap.
from pathlib import Path

from reportlab.pdfbase.cidfonts import UnicodeCIDFont
from reportlab.pdfbase.pdfmetrics import registerFont
from reportlab.pdfgen.canvas import Canvas

PAGES = [
    (UnicodeCIDFont("STSong-Light"), "年假共有二十八天"),
    (UnicodeCIDFont("HeiseiMin-W3"), "経費は月末までに申請します"),
    (UnicodeCIDFont("HYSMyeongJo-Medium"), "회의는 월요일에 열립니다"),
    (UnicodeCIDFont("HeiseiKakuGo-W5", isVertical=True), "縦書きの文章"),
]

canvas = Canvas(str(Path(__file__).with_suffix(".pdf")), invariant=True)
for font, text in PAGES:
    registerFont(font)
    canvas.setFont(font.fontName, 12)
    canvas.drawString(72, 700, text)
    canvas.showPage()
canvas.save()
