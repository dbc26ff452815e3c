"""Who gets named in video, through `crcstream serve` under default settings."""

import shutil
from collections import Counter
from pathlib import Path

import cv2

from benchmarks.measure import lfw_gallery, lfw_people, run_parts, serve_files
from crcstream import Event, Gallery
from crcstream.demo.film import Visit, draw, score, visit_of, write_video
from tests.support.processes import track_events

FPS = 15


def lfw_visit(name: str | None, photo: Path, start: float, end: float, centre: tuple[int, int]) -> Visit:
    """The middle of the photo, which leaves most bystanders out."""
    return Visit(name, cv2.imread(str(photo))[30:220, 50:200], start, end, centre)


def generated(data: Path, scratch: Path) -> None:
    """720p: 30 enrolled people and 30 strangers at three places; at two they replace each other."""
    people = lfw_people(data)[-30:]
    gallery = Gallery.open(scratch / "thirty", create=True)
    list(gallery.enroll_many((name, photos[:5]) for name, photos in people))
    strangers = sorted((data / "lfw" / "strangers").iterdir())[-30:]
    pairs = zip([(name, photos[5]) for name, photos in people], strangers, strict=True)
    cast = [member for known, stranger in pairs for member in (known, (None, stranger))]
    visits = []
    for i, (name, photo) in enumerate(cast):
        turn, place = divmod(i, 3)
        start = 0.5 + 2 * turn + 0.4 * place
        visits.append(
            lfw_visit(name, photo, start, start + (1.4 if place == 2 else 2), (260 + 380 * place, 360))
        )
    write_video(scratch / "generated.mp4", draw(visits, (1280, 720), FPS), FPS)
    for method in ("crc-rls", "r-crc", "lgsr"):
        one, two = (
            serve_files(
                gallery.path, "--source", scratch / "generated.mp4", "--workers", workers, "--method", method
            ).events
            for workers in (1, 2)
        )
        events = [Event(**event) for event in one]
        waits = [
            event.frame / FPS - visits[index].start
            for event in events
            if event.type == "identified" and (index := visit_of(event, visits, FPS)) is not None
        ]
        print(f"{method}: {score(events, visits, FPS)}")
        print(f"  1 and 2 workers agree: {track_events(one) == track_events(two)}")
        print(f"  the slowest name came {max(waits):.2f} s after its owner")


def webcam(data: Path, scratch: Path) -> None:
    """Each person in turn, enrolled from each of their clips in turn, alone and among 100 LFW people."""
    videos = data / "video"
    clips = {person: sorted((videos / "webcam" / person).iterdir()) for person in "ac"}
    everything = [*clips["a"], *clips["c"], videos / "doorway.mp4", videos / "backs.mp4"]
    for company in (0, 100):
        tally = Counter()
        for person, clip in ((who, own) for who in clips for own in clips[who]):
            path = scratch / f"{company}-{clip.stem}"
            if company:
                shutil.copytree(lfw_gallery(data, scratch), path)
            Gallery.open(path, create=True).enroll(person, clip)
            sources = [part for video in everything if video != clip for part in ("--source", video)]
            events = serve_files(path, "--workers", 2, *sources).events
            own = {other.stem for other in clips[person] if other != clip}
            right = [
                e
                for e in events
                if e["type"] == "identified" and e["camera"] in own and e["identity"] == person
            ]
            wrong = [e for e in events if e["type"] == "identified" and e not in right]
            named = {event["camera"] for event in right}
            tally += {"own clips": len(own), "named": len(named), "wrong names": len(wrong)}
            tally["strangers' tracks"] += sum(e["type"] == "left" and e["camera"] not in own for e in events)
            if wrong or own - named:
                print(f"  enrolled from {clip.name}: missed {sorted(own - named)}, wrong {wrong}")
        print(f"with {company} LFW people: {dict(tally, **{'wrong names': tally['wrong names']})}")


if __name__ == "__main__":
    run_parts(__doc__, {"generated": generated, "webcam": webcam})
